sources += files(
  'callers.c',
  'entries.c',
  'executor.c',
  'page_cache.c',
  'spill.c',
)
