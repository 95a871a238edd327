sources += files(
  'btf.c',
  'type.c',
)
