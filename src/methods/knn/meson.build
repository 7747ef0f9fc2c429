stages += 'knn'
sources += files('knn.c', 'knn_blocks.c')
