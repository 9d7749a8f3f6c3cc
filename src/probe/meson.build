libraries += dependency('libtraceevent', include_type: 'system')
sources += files(
  'attach.c',
  'file_functions.c',
  'hits.c',
  'kernel_functions.c',
  'layout.c',
  'registers_x86.c',
  'tracefs.c',
  'usdt.c',
)
