stages += 'tsne'
sources += files('cpu.c', 'forces.c', 'tsne.c')
kernel_sources += ['tsne/tsne.cu']
