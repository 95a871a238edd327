sources += files(
  'catalog.c',
  'machine_@0@.c'.format(host_machine.cpu_family()),
  'rseq.c',
  'seize.c',
  'sleep.c',
  'space.c',
  'step.c',
  'syscalls.c',
  'task.c',
  'throttle.c',
  'tracer.c',
)
