sources += files(
  'go.c',
  'input.c',
  'table.c',
  'walk.c',
)
