sources += files(
  'decoder.c',
  'syscall_table.c',
)
