sources += files('ties.c')
