formats += 'npy'
sources += files('npy.c')
