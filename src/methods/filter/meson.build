stages += 'filter'
sources += files('filter.c')
