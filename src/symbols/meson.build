sources += files(
  'jit.c',
  'kernel.c',
  'lines.c',
  'mapped.c',
  'moved.c',
  'saved_roots.c',
  'symbol.c',
  'tracker.c',
)
