stages += 'kmeans'
sources += files('cpu.c', 'kmeans.c', 'seeding.c')
kernel_sources += 'kmeans/kmeans.cu'
