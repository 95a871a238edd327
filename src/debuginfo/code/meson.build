sources += files(
  'body.c',
  'function_code.c',
  'statements.c',
)
