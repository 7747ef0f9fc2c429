formats += 'loom'
sources += files('loom.c')
