sources += files(
  'access.c',
  'attach.c',
  'counter.c',
  'decode.c',
  'existing.c',
  'perf.c',
  'regs_x86.c',
  'ring.c',
  'taps.c',
)
