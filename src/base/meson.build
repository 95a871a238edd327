embed_text = files('embed_text.py')
sources += files(
  'arena.c',
  'base.c',
  'clock.c',
  'diag.c',
  'duration.c',
  'error.c',
  'file.c',
  'inputs.c',
  'json.c',
  'map.c',
  'near.c',
  'text.c',
  'vec.c',
)
