command_sources += files(
  'background.c', 'examples.c',
  'options.c',
  'remote.c',
  'remote_agent.c',
  'script.c',
)
