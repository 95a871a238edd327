# These are compiled twice, as those of runtime/ are.
runtime_sources += files(
  'kernel.c',
  'orc.c',
  'regions.c',
  'text.c',
  'token.c',
  'user.c',
)
