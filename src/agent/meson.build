# Each agent is a shared object that is carried inside the binary as `const struct bytes NAME_agent`.
agents = {
  'calls': files('calls/capture.c', 'calls/enter.c', 'calls/objects.c', 'calls/patch_x86.c', 'calls/stubs_x86.c',
    'calls/trampoline_x86.S'),
  'heap': files('heap/choice.c', 'heap/extras.c', 'heap/hooks.c', 'heap/regions.c', 'heap/tell.c',
    'heap/walk_x86.c'),
}

agent_runtime = files('bytes.c', 'exec.c', 'inject.c', 'lane.c', 'start.c', 'symbols.c')
sources += files('inject.c')

foreach name, own : agents
  library = shared_module(name + '-agent', agent_runtime, own, include_directories: headers,
    gnu_symbol_visibility: 'hidden', override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
    c_args: ['-mgeneral-regs-only', '-ftls-model=initial-exec', '-fno-stack-protector', '-U_FORTIFY_SOURCE',
      '-fcf-protection=none', '-fno-strict-aliasing', '-flto'],
    link_args: ['-flto', '-nostdlib', '-s', '-Wl,-z,initfirst,-z,now,-z,noexecstack,--eh-frame-hdr,--no-undefined'])
  # clang cannot build an agent, and a fuzzer runs none.
  image = get_option('fuzz') ? '/dev/null' : library.full_path()
  sources += custom_target(input: 'image.S', output: name + '-agent.o', depends: get_option('fuzz') ? [] : library,
    command: [cc.cmd_array(), '-c', '-DNAME=@0@_agent'.format(name), '-DFILE="@0@"'.format(image),
      '@INPUT@', '-o', '@OUTPUT@'])
endforeach
