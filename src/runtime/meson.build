# These are compiled twice: natively, and as BPF.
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

sources += files('native.c')
