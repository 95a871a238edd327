sources += files('interp.c')
