sources += files(
  'cache.c',
  'index.c',
  'name_table.c',
  'scanner.c',
  'unit.c',
)
