sources += files(
  'callgrind.c',
  'chrome.c',
  'export.c',
  'folded.c',
  'perf.c',
  'pprof.c',
  'speedscope.c',
)
