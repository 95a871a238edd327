sources += files(
  'jit.c',
  'kernel.c',
  'lines.c',
  'mapped.c',
  'programs.c',
  'saved_roots.c',
  'symbol.c',
  'tracker.c',
)
