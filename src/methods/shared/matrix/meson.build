sources += files('matching.c', 'passes.c', 'selecting.c')
