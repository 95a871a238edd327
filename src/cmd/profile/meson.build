command_sources += files(
  'compare.c',
  'profile.c',
  'result.c',
  'stacks.c',
)
