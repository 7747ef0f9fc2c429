stages += 'pca'
sources += files('replay.c', 'gram.c', 'gram_operator.c', 'pca.c', 'standardize.c')
