sources += files(
  'elf.c',
  'go.c',
  'table.c',
  'walk.c',
)
