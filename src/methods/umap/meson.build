stages += 'umap'
sources += files('cpu.c', 'edges.c', 'spectral_start.c', 'umap.c')
kernel_sources += ['umap/umap.cu']
