command_sources = files(
  'main.c',
  'options.c',
  'path.c',
  'path_record.c',
  'path_view.c',
  'profile.c',
  'script.c',
)
