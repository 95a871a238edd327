sources += files(
  'btf.c',
  'dwarf.c',
  'type.c',
)
