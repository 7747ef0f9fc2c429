sources += files('clock.c', 'host_memory.c', 'labels.c', 'matrix.c', 'names.c', 'status.c',
  'transpose.c')
