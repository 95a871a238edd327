sources += files('names.c')
