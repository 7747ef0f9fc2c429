stages += 'annotate'
sources += files('annotate.c', 'join.c', 'mismatch.c')
