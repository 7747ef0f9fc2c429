stages += 'normalize'
sources += files('normalize.c')
