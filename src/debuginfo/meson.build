libraries += [
  dependency('libdw', static: static),
  dependency('libelf', static: static),
  dependency('liblzma', static: static),
  dependency('libzstd', static: static),
  dependency('zlib', static: static),
  cc.find_library('iberty', static: true),
]

# libdebuginfod is slow to load, so download.c opens it only when a server is configured.
if not static and cc.has_header('elfutils/debuginfod.h', required: get_option('debuginfod'))
  libraries += declare_dependency(compile_args: '-DHAVE_DEBUGINFOD')
endif

subdir('name')
subdir('elf')
subdir('dwarf')
subdir('type')
subdir('code')
subdir('variable')
subdir('search')
