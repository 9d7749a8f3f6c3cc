sources += files(
  'attach.c',
  'calls.c',
  'filter.c',
  'inject.c',
  'pause.c',
  'ptrace.c',
  'regs_x86.c',
  'stack.c',
  'stops.c',
  'tracees.c',
  'waiting.c',
)
