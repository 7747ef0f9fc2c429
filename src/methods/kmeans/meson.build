stages += 'kmeans'
sources += files('cpu.c', 'kmeans.c')
kernel_sources += 'kmeans/kmeans.cu'
