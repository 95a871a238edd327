# Each file is embedded in spile, and parsed only when a script uses something that it defines.
tapsets = files(
  'choose_defined.stpm',
  'errno.stp',
  'signal_names.stp',
  'syscalls.stp',
  'task_events.stp',
  'types.stpm',
)
