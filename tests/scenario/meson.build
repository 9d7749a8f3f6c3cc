scenario = declare_dependency(include_directories: '.',
  link_with: static_library('scenario', 'scenario.c', include_directories: headers))
executable('make-recording', 'main.c', link_with: core, include_directories: headers,
  dependencies: libraries + [scenario])
