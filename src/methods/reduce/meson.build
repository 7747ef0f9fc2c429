stages += 'reduce'
sources += files('reduce.c')
