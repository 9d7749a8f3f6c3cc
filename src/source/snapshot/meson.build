sources += files(
  'blocked.c',
  'core.c',
  'core_file.c',
  'live.c',
  'snapshot.c',
)
