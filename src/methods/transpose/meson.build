stages += 'transpose'
sources += files('transpose.c')
