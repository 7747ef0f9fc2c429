sources += files('column.c', 'frame.c', 'input.c', 'matrix.c', 'plain.c', 'row_reader.c',
  'sparse.c', 'table.c', 'thinned.c')
