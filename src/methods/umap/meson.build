stages += 'umap'
sources += files('cpu.c', 'spectral_start.c', 'umap.c')
kernel_sources += ['umap/umap.cu']
