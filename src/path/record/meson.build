sources += files('crash.c', 'record.c', 'recorder.c', 'ring.c', 'supervisor.c')
