# These are compiled twice, as those of runtime/ are.
runtime_sources += files(
  'hotspot.c',
  'python.c',
)

sources += files(
  'hotspot_tables.c',
  'symbols.c',
  'vms.c',
  'walk.c',
)
