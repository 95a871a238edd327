sources += files(
  'block.c',
  'files.c',
  'kernel_layout.c',
  'reach.c',
  'tables.c',
)
