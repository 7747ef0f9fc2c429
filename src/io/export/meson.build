io_libraries += dependency('jansson')
io_sources += files('alignment.c', 'anndata.c', 'connectivities.c', 'delimited.c', 'digits.c',
  'frame.c', 'h5ad_graphs.c', 'h5ad_write.c', 'hdf5_store.c', 'history.c', 'market.c',
  'table.c', 'tables.c', 'text_stream.c')
