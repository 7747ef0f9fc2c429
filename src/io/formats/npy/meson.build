formats += 'npy'
sources += files('header.c', 'read.c')
