command_sources = files(
  'main.c',
  'options.c',
  'path.c',
  'path_record.c',
  'path_view.c',
  'profile.c',
  'probe.c',
  'probe_events.c',
  'probe_show.c',
  'script.c',
)
