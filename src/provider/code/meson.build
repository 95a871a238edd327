sources += files(
  'calls.c',
  'cheapen.c',
  'context.c',
  'global.c',
  'locate.c',
  'locate_kernel.c',
  'locate_process.c',
  'locate_thread.c',
  'point.c',
  'renamed.c',
)
