sources += files('array.c', 'copy.c', 'copy_sparse.c', 'gzip_chunks.c', 'heap.c',
  'matrix_writer.c', 'packer.c', 'writer.c')
sources += files('zarr/outline.c', 'zarr/shards.c', 'zarr/types.c')
