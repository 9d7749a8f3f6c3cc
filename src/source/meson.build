sources += files(
  'binaries.c',
  'copy.c',
  'futex.c',
  'pieces.c',
  'processes.c',
  'session.c',
  'sorter.c',
  'space.c',
  'target.c',
  'trace_session.c',
  'tracker.c',
)
