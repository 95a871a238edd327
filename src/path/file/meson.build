sources += files('copy.c', 'cursor.c', 'format.c', 'recording.c', 'writer.c')
