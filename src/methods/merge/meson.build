stages += 'merge'
sources += files('merge.c')
