sources += files(
  'attach.c',
  'calls.c',
  'filter.c',
  'inject.c',
  'ptrace.c',
  'stack.c',
  'stops.c',
  'tracees.c',
  'waiting.c',
)
