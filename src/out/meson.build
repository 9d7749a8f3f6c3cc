sources += files(
  'json.c',
  'output.c',
  'progress.c',
  'text.c',
)
