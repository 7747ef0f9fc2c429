sources += files('pandas.c')
