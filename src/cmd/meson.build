command_sources = files(
  'examples.c',
  'doctor.c',
  'main.c',
  'options.c',
  'path.c',
  'path_import.c',
  'path_record.c',
  'path_view.c',
  'profile.c',
  'probe.c',
  'probe_events.c',
  'probe_show.c',
  'remote.c',
  'remote_agent.c',
  'script.c',
)
command_sources += example_table
