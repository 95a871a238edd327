sources += files(
  'cast.c',
  'kernel_types.c',
  'moved.c',
  'place.c',
  'print.c',
  'registers.c',
)
