# clang is needed only here, at build time. The BPF code is the same for every architecture.
bpf_compiler = generator(find_program('clang', native: true),
  output: '@BASENAME@.bpf.o',
  depfile: '@BASENAME@.bpf.d',
  arguments: ['-target', 'bpfel', '-mcpu=v3', '-std=gnu11', '-O2', '-ffreestanding',
    '-ffunction-sections', '-fno-jump-tables', '-fno-strict-aliasing', '-fno-stack-protector',
    '-Wall', '-Wextra', '-Werror', '-I', meson.project_source_root() / 'src',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

embed_routines = files('embed.py')

sources += files(
  'allocate.c',
  'assembler.c',
  'emit.c',
  'link.c',
  'load.c',
  'program.c',
  'ring.c',
  'trampoline.c',
)
