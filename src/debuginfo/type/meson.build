sources += files(
  'btf.c',
  'dwarf.c',
  'standard.c',
  'type.c',
)
