sources += files(
  'body.c',
  'function_code.c',
  'site.c',
  'statements.c',
)
