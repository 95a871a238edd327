sources += files(
  'kernel_types.c',
  'lifecycle.c',
  'registry.c',
  'site.c',
  'timer.c',
)
