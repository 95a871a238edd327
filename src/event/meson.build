sources += files(
  'definition.c',
  'field.c',
  'filter.c',
  'origin.c',
  'site.c',
  'source.c',
  'spec.c',
  'table.c',
  'target.c',
  'value.c',
)
