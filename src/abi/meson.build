sources += files('routines.c')
