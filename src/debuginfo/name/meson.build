sources += files(
  'demangle.c',
  'function_name.c',
)
