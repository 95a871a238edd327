sources += files(
  'attach.c',
  'deltas.c',
  'entries.c',
  'facts.c',
  'heap.c',
  'losses.c',
  'peek.c',
  'programs.c',
  'ring.c',
  'session.c',
  'signals.c',
  'timers.c',
)
