formats += 'pandas'
sources += files('pandas.c')
