stages += 'aggregate'
sources += files('aggregate.c', 'row_labels.c')
