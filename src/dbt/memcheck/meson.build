sources += files(
  'allocator.c',
  'callers.c',
  'calls.c',
  'crash.c',
  'custom.c',
  'findings.c',
  'frames.c',
  'instrument.c',
  'leaks.c',
  'plan.c',
  'replace.c',
  'requests.c',
  'roots.c',
  'rules.c',
  'shadow.c',
  'shuffle.c',
  'slabs.c',
  'strings.S',
  'suppressions.c',
  'tool.c',
)

# This runs while the vector registers and FS are the client's; see dbt_quick in dbt/core/emit.h.
libraries += declare_dependency(link_with: static_library('track',
  'track/integer.c', 'track/ranges.c', 'track/special.c', 'track/step.c', 'track/vector.c',
  include_directories: headers, override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2'],
  c_args: ['-mgeneral-regs-only', '-minline-all-stringops', '-fno-stack-protector', '-U_FORTIFY_SOURCE',
    '-fno-tree-loop-distribute-patterns']))
