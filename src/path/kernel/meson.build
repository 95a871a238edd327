sources += files(
  'call_sites.c',
  'ftrace.c',
  'image.c',
  'kcore.c',
  'kernel.c',
  'outcome.c',
  'pages.c',
  'sites.c',
  'track.c',
  'trail.c',
  'visits.c',
)
