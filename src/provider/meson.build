sources += files(
  'registry.c',
  'site.c',
)

subdir('decoder')
subdir('place')
subdir('uprobe')
subdir('code')
subdir('process')
subdir('kernel')
subdir('session')
