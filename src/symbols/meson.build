sources += files(
  'events.c',
  'jit.c',
  'kernel.c',
  'lines.c',
  'mapped.c',
  'programs.c',
  'symbol.c',
  'tracker.c',
  'views.c',
)
