subdir('unwind')
subdir('routines')
subdir('block')
subdir('trace')

sources += files(
  'stacks.c',
)
