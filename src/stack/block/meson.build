sources += files(
  'block.c',
  'files.c',
  'kernel_layout.c',
  'tables.c',
)
