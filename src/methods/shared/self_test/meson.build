sources += files('cuda_open.c', 'self_test.c')
