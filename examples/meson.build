# Each is built into spile, for --example. Its first line says what it shows.
examples = files(
  'block-latency.stp',
  'call-graph.stp',
  'commands.stp',
  'crashes.stp',
  'file-traffic.stp',
  'files-opened.stp',
  'flight-recorder.stp',
  'function-latency.stp',
  'leaks.stp',
  'lock-contention.stp',
  'off-cpu.stp',
  'packet-drops.stp',
  'page-faults.stp',
  'runqueue-latency.stp',
  'signals.stp',
  'slow-syscalls.stp',
  'syscall-errors.stp',
  'syscall-summary.stp',
  'tcp-connections.stp',
  'tcp-retransmits.stp',
  'wakers.stp',
)

example_table = custom_target('example_table', input: examples, output: 'examples.def',
  command: [python, files('embed.py'), '@OUTPUT@', '@INPUT@'])
install_data(examples, 'courier.c', install_dir: get_option('datadir') / 'doc/spile/examples')
