stages += 'predict'
sources += files('predict.c')
