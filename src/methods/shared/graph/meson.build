sources += files('connectivities.c', 'cpu.c', 'linking.c', 'median.c')
kernel_sources += ['shared/graph/graph.cu']
