sources += files('arena.c', 'array.c', 'dataset.c', 'json.c', 'host_memory.c', 'labels.c',
  'matrix.c', 'status.c', 'transpose.c')
