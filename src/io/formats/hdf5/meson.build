formats += 'plain_hdf5'
sources += files('hdf5.c')
