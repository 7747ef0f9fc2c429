stages += 'subset'
sources += files('condition.c', 'subset.c', 'where.c')
