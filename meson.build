project('sonde', 'c', version: '0.1.0', license: 'MIT', meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DSONDE_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wvla', language: 'c')

libraries = [
  dependency('libbpf'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('libzstd'),
  dependency('ncursesw'),
  dependency('threads'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]
headers = include_directories('src')

sources = []
subdir('bpf')
subdir('src')

core = static_library('sonde', sources, include_directories: headers, dependencies: libraries,
  c_args: get_option('fuzz') ? ['-fsanitize=fuzzer-no-link'] : [])
sonde = executable('sonde', 'src/cmd/main.c', link_with: core, include_directories: headers,
  dependencies: libraries)

subdir('packaging')
subdir('tests')
