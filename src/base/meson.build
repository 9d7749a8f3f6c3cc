sources += files(
  'alloc.c',
  'arena.c',
  'buffer.c',
  'cursor.c',
  'error.c',
  'lists.c',
  'map.c',
  'nearest.c',
  'number.c',
  'strpool.c',
)
