sources += files(
  'cache.c',
  'die.c',
  'index.c',
  'name_table.c',
  'scanner.c',
  'unit.c',
)
