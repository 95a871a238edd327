sources += files('failures.c', 'report.c', 'source.c', 'values.c', 'watch.c')
