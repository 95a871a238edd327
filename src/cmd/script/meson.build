command_sources += files(
  'examples.c',
  'options.c',
  'remote.c',
  'remote_agent.c',
  'script.c',
)
