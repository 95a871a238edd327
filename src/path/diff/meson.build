sources += files(
  'align.c',
  'diff.c',
  'track.c',
)
