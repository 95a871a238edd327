sources += files(
  'format.c',
  'live.c',
  'traces.c',
)
