sources += files(
  'builder.c',
  'guard.c',
  'image.c',
  'ir.c',
  'print.c',
  'tidy.c',
)
