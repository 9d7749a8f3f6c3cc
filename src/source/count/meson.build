sources += files(
  'counting.c',
  'describe.c',
  'gauges.c',
  'meters.c',
  'newcomers.c',
  'probes.c',
  'read.c',
  'spots.c',
)
