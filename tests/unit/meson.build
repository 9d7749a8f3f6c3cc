# Each name is a cmocka program, tests/unit/NAME.c, built as test-NAME.
unit_tests = [
  'base',
  'command',
  'translator',
  'disassemble',
  'counter',
  'lang',
  'lang-fuzz',
  'out',
  'recording',
  'unwind-cache',
  'unwind-table',
  'unwind-walk',
  'library',
  'os',
  'perf-data',
  'perf-records',
  'perf-source',
  'probe',
  'profile',
  'ptrace',
  'python',
  'source',
  'spool',
  'sym-debug',
  'sym-go',
  'sym-image',
  'sym-runtime',
  'sym-symbols',
  'syscall-print',
  'syscall-rows',
  'tally',
  'trace-view',
  'why',
  'window',
]

cmocka = dependency('cmocka', required: false)
foreach name : cmocka.found() ? unit_tests : []
  test(name, executable('test-' + name, name + '.c', link_with: core, include_directories: headers,
    dependencies: libraries + [cmocka, scenario], build_by_default: false))
endforeach
