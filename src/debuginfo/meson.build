libraries += [
  dependency('libdw', static: static),
  dependency('libelf', static: static),
  dependency('liblzma', static: static),
  dependency('libzstd', static: static),
  dependency('zlib', static: static),
]

# libdebuginfod is slow to load, so debug_file.c opens it only when a server is configured.
if cc.has_header('elfutils/debuginfod.h',
  required: get_option('debuginfod').disable_auto_if(static))
  libraries += declare_dependency(compile_args: '-DHAVE_DEBUGINFOD')
endif

sources += files(
  'debug_file.c',
  'elf_file.c',
  'libraries.c',
  'marks.c',
  'object.c',
  'object_symbols.c',
  'objects.c',
  'plt.c',
  'unpack.c',
)

sources += files(
  'btf.c',
  'type.c',
)
