command_sources += files(
  'args.c',
  'target.c',
)
