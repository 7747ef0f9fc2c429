sources += files('column.c', 'matrix.c', 'read.c', 'row_reader.c', 'rows.c',
  'sparse.c', 'table.c')
