stages += 'distance'
sources += files('distance.c')
