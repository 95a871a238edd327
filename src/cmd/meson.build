command_sources = files(
  'main.c',
  'script.c',
)
