command_sources = files(
  'main.c',
  'path.c',
  'path_record.c',
  'options.c',
  'path_view.c',
  'script.c',
)
