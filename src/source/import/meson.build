sources += files(
  'folded.c',
  'input.c',
  'open.c',
  'perf_data.c',
  'perf_events.c',
  'perf_formats.c',
  'perf_header.c',
  'perf_records.c',
  'perf_rounds.c',
  'perf_stack.c',
  'pprof.c',
  'sums.c',
)
