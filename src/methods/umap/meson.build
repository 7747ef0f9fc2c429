stages += 'umap'
sources += files('cpu.c', 'start.c', 'umap.c')
kernel_sources += ['umap/umap.cu']
