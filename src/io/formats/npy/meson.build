sources += files('header.c', 'npy.c')
