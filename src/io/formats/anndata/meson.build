formats += 'h5ad'
sources += files('alignment.c', 'anndata.c', 'frame.c', 'keys.c', 'neighbours.c', 'uns.c', 'read.c',
  'write.c')
