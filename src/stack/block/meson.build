sources += files(
  'block.c',
  'files.c',
  'layout.c',
  'tables.c',
)
