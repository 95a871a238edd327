libraries += dependency('libbpf', static: static)

sources += files(
  'child.c',
  'kallsyms.c',
  'kconfig.c',
  'kprobe.c',
  'loop.c',
  'maps.c',
  'perf.c',
  'tracefs.c',
  'uprobe.c',
)
libraries += dependency('zlib', static: static)
