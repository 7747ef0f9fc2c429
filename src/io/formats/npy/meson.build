formats += 'npy'
sources += files('header.c', 'npy.c', 'row_reader.c', 'values.c', 'write.c')
