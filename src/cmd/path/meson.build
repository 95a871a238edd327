command_sources += files(
  'import.c',
  'path.c',
  'record.c',
  'view.c',
)
