stages += 'arith'
sources += files('arith.c')
