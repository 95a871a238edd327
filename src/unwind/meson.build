sources += files(
  'cfi.c',
  'input.c',
  'table.c',
  'walk.c',
)
