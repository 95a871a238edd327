sources += files(
  'btf.c',
  'dwarf.c',
  'dwarf_class.c',
  'type.c',
)
