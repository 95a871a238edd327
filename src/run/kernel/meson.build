sources += files(
  'callers.c',
  'entries.c',
  'executor.c',
  'features.c',
  'page_cache.c',
  'spill.c',
  'trampolines.c',
  'traps.c',
  'uprobe_uses.c',
)
