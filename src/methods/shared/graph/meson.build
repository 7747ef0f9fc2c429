sources += files('components.c', 'connectivities.c', 'cpu.c', 'edges.c', 'median.c',
  'memory_needs.c', 'neighbour_lists.c')
kernel_sources += ['shared/graph/graph.cu']
