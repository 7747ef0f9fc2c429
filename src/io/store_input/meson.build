sources += files('column.c', 'data_frame.c', 'matrix.c', 'read.c', 'row_reader.c', 'rows.c',
  'sparse.c', 'table.c')
