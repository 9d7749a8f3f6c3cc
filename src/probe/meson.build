libraries += dependency('libtraceevent', include_type: 'system')
sources += files(
  'attach.c',
  'layout.c',
  'tracefs.c',
)
