sources += files(
  'block.c',
  'files.c',
  'kernel_layout.c',
  'lines.c',
  'reach.c',
  'tables.c',
)
