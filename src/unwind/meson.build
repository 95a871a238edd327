sources += files(
  'cfi.c',
  'go.c',
  'input.c',
  'table.c',
  'walk.c',
)
