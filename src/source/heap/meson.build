sources += files(
  'allocators.c',
  'blocks.c',
  'books.c',
  'guide.c',
  'heap.c',
  'inside.c',
  'probes.c',
  'session.c',
  'sites.c',
  'trails.c',
)
