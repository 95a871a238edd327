sources += files(
  'attach.c',
  'confinement.c',
  'deltas.c',
  'descendants.c',
  'executors.c',
  'facts.c',
  'heap.c',
  'interpreter.c',
  'losses.c',
  'order.c',
  'peek.c',
  'per_cpu.c',
  'probed_files.c',
  'session.c',
  'signals.c',
  'thread_arrays.c',
  'timers.c',
  'timing.c',
)

subdir('kernel')
subdir('inside')
