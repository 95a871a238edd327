# In layer order: a folder includes only folders from the lines above its own.
layers = [
  ['base', 'abi'],
  ['sys', 'arch', 'syntax', 'ir', 'runtime'],
  ['debuginfo'],
  ['symbols', 'unwind', 'provider'],
  ['sema', 'event'],
  ['bpf', 'interp', 'output'],
  ['run', 'path'],
  ['cmd'],
]

foreach layer : layers
  foreach folder : layer
    subdir(folder)
  endforeach
endforeach
