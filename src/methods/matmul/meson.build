stages += 'matmul'
sources += files('matmul.c')
