sources += files(
  'harvest.c',
  'listing.c',
  'recording.c',
  'replay.c',
  'routines.c',
  'simulator.c',
  'stack.c',
  'steps.c',
  'tool.c',
  'ways.c',
)
