subdir('unwind')
subdir('routines')
subdir('trace')
subdir('block')

sources += files(
  'stacks.c',
)
