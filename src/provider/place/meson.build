sources += files(
  'cast.c',
  'kernel_types.c',
  'place.c',
  'print.c',
  'registers.c',
)
