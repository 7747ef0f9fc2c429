formats += 'h5ad'
sources += files('alignment.c', 'anndata.c', 'frame.c', 'graphs.c', 'history.c', 'read.c',
  'write.c')
