executable('generate', 'completion.c', 'generate.c', 'manual.c', link_with: core, include_directories: headers,
  dependencies: libraries)
