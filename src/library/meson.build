sources += files(
  'described_x86.c',
  'known.c',
  'linkage.c',
  'peculiar.c',
  'print.c',
  'prologue_x86.c',
  'prototype.c',
  'roster.c',
  'selection.c',
  'sites_x86.c',
)
