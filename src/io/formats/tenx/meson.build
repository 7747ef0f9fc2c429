sources += files('feature_types.c', 'find.c', 'folder.c', 'hdf5.c')
