sources += files(
  'type.c',
)
