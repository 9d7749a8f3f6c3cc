sources += files(
  'decode.c',
  'encode.c',
  'file.c',
  'fold.c',
  'format.c',
  'health.c',
  'late_names.c',
  'names.c',
  'naming.c',
  'reader.c',
  'writer.c',
)
