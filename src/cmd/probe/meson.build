command_sources += files(
  'events.c',
  'probe.c',
  'show.c',
)
