formats += 'matrix_market'
sources += files('header.c', 'lines.c', 'read.c', 'write.c')
