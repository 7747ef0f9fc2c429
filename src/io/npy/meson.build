io_sources += files('header.c', 'npy.c')
