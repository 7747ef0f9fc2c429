sources += files('loom.c')
