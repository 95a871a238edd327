sources += files('chosen.c', 'filter.c', 'gate_' + host_machine.cpu_family() + '.S', 'gates.c',
  'within.c')
