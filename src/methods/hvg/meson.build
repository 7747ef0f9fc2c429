stages += 'hvg'
sources += files('hvg.c')
