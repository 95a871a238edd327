sources += files(
  'cast.c',
  'elements.c',
  'goroutine.c',
  'kernel_types.c',
  'moved.c',
  'place.c',
  'print.c',
  'print_float.c',
  'registers.c',
)
