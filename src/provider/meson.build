sources += files(
  'kernel_types.c',
  'lifecycle.c',
  'registers.c',
  'registry.c',
  'site.c',
  'timer.c',
  'uprobes.c',
)
