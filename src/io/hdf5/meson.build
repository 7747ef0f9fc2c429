io_sources += files('attributes.c', 'column.c', 'crash.c', 'dataset.c', 'driver.c', 'filters.c',
  'frame.c', 'grid.c', 'h5ad.c', 'heap.c', 'input.c', 'loom.c', 'matrix.c', 'numbers.c',
  'object_header.c', 'objects.c', 'pandas.c', 'plain.c', 'raw.c', 'row_reader.c', 'sparse.c',
  'strings.c', 'table.c', 'tenx.c', 'thinned.c')
