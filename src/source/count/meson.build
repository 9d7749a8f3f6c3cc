sources += files(
  'counting.c',
  'describe.c',
  'gauges.c',
  'meters.c',
  'newcomers.c',
  'read.c',
  'spots.c',
)
