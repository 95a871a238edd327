sources += files(
  'function.c',
  'kprobes.c',
  'sampling.c',
  'syscall.c',
  'syscall_context.c',
  'task.c',
  'tracepoint.c',
)
