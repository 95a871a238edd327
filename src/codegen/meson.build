sources += files(
  'aarch64.c',
  'codegen.c',
  'x86_64.c',
)
