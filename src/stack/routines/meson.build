# These are compiled twice, as those of runtime/ are.
runtime_sources += files(
  'kernel.c',
  'orc.c',
  'regions.c',
  'strings.c',
  'token.c',
  'user.c',
  'vm.c',
)
