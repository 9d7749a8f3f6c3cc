sources += files(
  'cache.c',
  'cgroup.c',
  'cpus.c',
  'descriptor.c',
  'family.c',
  'launch.c',
  'proc.c',
  'program.c',
  'sockets.c',
  'spool.c',
  'user.c',
  'scratch.c',
)
