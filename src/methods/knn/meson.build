stages += 'knn'
sources += files('blocks.c', 'cpu.c', 'knn.c')
kernel_sources += 'knn/knn.cu'
