stages += ['leiden', 'louvain']
sources += files('coarsening.c', 'communities.c', 'cpu.c', 'levels.c', 'moving.c')
kernel_sources += ['communities/communities.cu']
