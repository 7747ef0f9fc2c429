sources += files('self_test.c')
