subdir('unwind')
subdir('routines')
subdir('vm')
subdir('block')
subdir('trace')

sources += files(
  'stacks.c',
)
