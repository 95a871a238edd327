# These are compiled twice: here, and by src/bpf as BPF.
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
  'stack_kernel.c',
  'stack_regions.c',
  'stack_text.c',
  'stack_token.c',
  'stack_user.c',
  'stack_walk.c',
  'stats.c',
  'string.c',
  'table.c',
)

sources += runtime_sources + files('native.c')
