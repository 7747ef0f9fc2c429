stages += 'knn'
sources += files('blocks.c', 'cells.c', 'cpu.c', 'knn.c', 'recall.c', 'ties.c', 'transfer.c')
kernel_sources += 'knn/knn.cu'
