sources += files('progress.c')

subdir('file')
subdir('tracer')
subdir('kernel')
subdir('hardware')
subdir('translate')
subdir('record')
subdir('view')
