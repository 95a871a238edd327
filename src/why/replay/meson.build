sources += files('calls.c', 'decide.c', 'execute.c', 'explain.c', 'origin.c', 'state.c', 'walk.c')
