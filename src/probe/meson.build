libraries += dependency('libtraceevent', include_type: 'system')
sources += files(
  'attach.c',
  'hits.c',
  'layout.c',
  'tracefs.c',
)
