stages += 'knn'
sources += files('blocks.c', 'cpu.c', 'knn.c', 'ties.c', 'transfer.c')
kernel_sources += 'knn/knn.cu'
