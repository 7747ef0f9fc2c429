stages += 'pca'
sources += files('gram.c', 'gram_operator.c', 'pca.c', 'standardize.c')
