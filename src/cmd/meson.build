command_sources = files(
  'main.c',
  'path.c',
  'path_record.c',
  'options.c',
  'script.c',
)
