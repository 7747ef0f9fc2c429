stages += 'subset'
sources += files('subset.c')
