sources += files(
  'disassemble.c',
)
