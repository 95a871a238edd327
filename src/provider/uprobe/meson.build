sources += files(
  'callers.c',
  'process_files.c',
  'return_address.c',
  'uprobes.c',
)
