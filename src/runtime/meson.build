# These are compiled natively, as BPF and for the agent.
runtime_sources = files(
  'calls.c',
  'context.c',
  'decode.c',
  'format.c',
  'handler.c',
  'output.c',
  'page_cache.c',
  'regex.c',
  'sort.c',
  'stats.c',
  'string.c',
  'table.c',
  'thread_table.c',
)

portable_runtime_sources = runtime_sources + files('read.c')

sources += files('native.c', 'read.c')
