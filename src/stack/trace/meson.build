sources += files(
  'format.c',
  'traces.c',
)
