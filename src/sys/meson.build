libraries += dependency('libbpf', static: static)

sources += files(
  'kallsyms.c',
  'loop.c',
  'maps.c',
  'perf.c',
  'tracefs.c',
  'uprobe.c',
)
