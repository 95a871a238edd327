sources += files(
  'text.c',
  'traces.c',
)
