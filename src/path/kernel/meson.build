sources += files(
  'ftrace.c',
  'image.c',
  'kernel.c',
  'outcome.c',
  'pages.c',
  'sites.c',
  'track.c',
  'trail.c',
  'visits.c',
)
