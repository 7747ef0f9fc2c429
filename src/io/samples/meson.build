sources += files('column_labels.c', 'columns.c', 'list.c', 'path_names.c', 'placing.c', 'read.c',
  'rows.c', 'side_by_side.c', 'stacking.c', 'uniting.c')
