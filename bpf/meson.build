# The programs are compiled now and carried inside the binary, so users need no compiler or headers.
clang = find_program('clang')
bpftool = find_program('bpftool', dirs: ['/usr/sbin', '/sbin'])
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: true).stdout().strip()

foreach name, skeleton : {'heap': 'heap_bpf', 'prober': 'prober_bpf', 'profiler': 'profiler', 'routines': 'routines_bpf', 'tracer': 'tracer_bpf', 'library': 'library_bpf'}
  compiled = custom_target(input: name + '.bpf.c', output: name + '.full.o', depfile: name + '.d',
    command: [clang, '-target', 'bpf', '-mcpu=v3', '-std=gnu17', '-O2', '-g', '-Wall', '-Wextra', '-Werror',
      '-I', meson.project_source_root() / 'src', '-idirafter', '/usr/include' / multiarch,
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

  # Linking drops the DWARF and keeps the BTF.
  linked = custom_target(input: compiled, output: name + '.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])

  sources += custom_target(input: linked, output: name + '.skel.h', capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', skeleton])
endforeach
