sources += files(
  'input.c',
  'lifecycle.c',
  'procfs.c',
  'timer.c',
)
