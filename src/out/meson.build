sources += files(
  'json.c',
  'output.c',
  'text.c',
)
