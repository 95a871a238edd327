sources += files(
  'arena.c',
  'base.c',
  'clock.c',
  'diag.c',
  'error.c',
  'file.c',
  'inputs.c',
  'json.c',
  'map.c',
  'near.c',
  'text.c',
  'vec.c',
)
