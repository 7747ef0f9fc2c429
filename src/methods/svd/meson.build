stages += 'svd'
sources += files('svd.c')
