sources += files('block.c', 'emit.c', 'helper.S', 'original.c', 'registers.c')
