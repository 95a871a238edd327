libraries += dependency('libbpf', static: static)

sources += files(
  'loop.c',
)
