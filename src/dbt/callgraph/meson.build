sources += files(
  'contexts.c',
  'harvest.c',
  'listing.c',
  'recording.c',
  'replay.c',
  'routines.c',
  'simulate.c',
  'simulator.c',
  'stack.c',
  'steps.c',
  'tool.c',
  'ways.c',
)
