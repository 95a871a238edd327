sources += files(
  'jit.c',
  'kernel.c',
  'lines.c',
  'mapped.c',
  'saved_roots.c',
  'symbol.c',
  'tracker.c',
)
