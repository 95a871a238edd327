command_sources = files(
  'main.c',
  'path.c',
  'path_record.c',
  'script.c',
)
