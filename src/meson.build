# In layer order: a folder includes only folders from the lines above its own. Within a folder,
# a part includes only the parts that its meson.build names earlier.
layers = [
  ['base', 'abi'],
  ['sys', 'arch', 'syntax', 'ir', 'runtime'],
  ['debuginfo', 'tapset'],
  ['symbols', 'provider', 'patch', 'embedded'],
  ['sema', 'event'],
  ['bpf', 'interp', 'agent'],
  ['stack', 'codegen'],
  ['output'],
  ['run', 'path'],
  ['why'],
  ['cmd'],
]

foreach layer : layers
  foreach folder : layer
    subdir(folder)
  endforeach
endforeach

sources += runtime_sources
sources += custom_target('runtime_functions',
  input: ['abi/routines.def', bpf_compiler.process(runtime_sources)],
  output: 'runtime_functions.c',
  command: [python, embed_routines, '@OUTPUT@', '@INPUT@'])
