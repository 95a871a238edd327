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
  'body.c',
  'btf.c',
  'cache.c',
  'clones.c',
  'code_callees.c',
  'code_lines.c',
  'code_query.c',
  'code_search.c',
  'code_site.c',
  'code_symbols.c',
  'convention.c',
  'debug_file.c',
  'dwarf_type.c',
  'elf_file.c',
  'exits.c',
  'flow.c',
  'go_module.c',
  'go_table.c',
  'index.c',
  'libraries.c',
  'linking.c',
  'location.c',
  'marks.c',
  'name_table.c',
  'object.c',
  'object_symbols.c',
  'objects.c',
  'obstacles.c',
  'plt.c',
  'scanner.c',
  'statements.c',
  'term.c',
  'type.c',
  'unit.c',
  'unpack.c',
  'variables.c',
)
