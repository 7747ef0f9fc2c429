stages += 'convert'
sources += files('convert.c')
