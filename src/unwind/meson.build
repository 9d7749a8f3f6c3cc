libraries += cc.find_library('Zydis')
sources += files(
  'bare.c',
  'cache.c',
  'compile.c',
  'depth.c',
  'entries.c',
  'frame_state.c',
  'go.c',
  'infer.c',
  'instruction.c',
  'program.c',
  'rows.c',
  'table.c',
  'walk.c',
)
