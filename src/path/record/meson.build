sources += files('record.c', 'supervisor.c')
