libraries += dependency('libbpf', static: static)

sources += files(
  'kallsyms.c',
  'loop.c',
  'perf.c',
  'tracefs.c',
  'uprobe.c',
)
