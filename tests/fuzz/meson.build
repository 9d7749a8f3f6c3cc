fuzz_targets = declare_dependency(include_directories: '.',
  link_with: static_library('fuzz-targets', 'elf.c', 'files.c', 'mutate.c', 'reader.c', 'script.c', 'target.c',
    'texts.c', include_directories: headers, build_by_default: false))

# Without the option nothing builds it, but the linters find its flags.
executable('fuzz', 'main.c', link_with: core, include_directories: headers, build_by_default: false,
  dependencies: libraries + [fuzz_targets], link_args: get_option('fuzz') ? ['-fsanitize=fuzzer'] : [])
