formats += 'h5ad'
sources += files('alignment.c', 'anndata.c', 'data_frame.c', 'keys.c', 'neighbours.c', 'read.c',
  'uns.c', 'write.c')
