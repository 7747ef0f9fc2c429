stages += 'predict'
sources += files('columns.c', 'predict.c')
