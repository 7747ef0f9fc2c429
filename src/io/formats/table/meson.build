sources += files('dialect.c', 'fields.c', 'header.c', 'id_column.c', 'layout.c', 'rows.c',
  'sample.c', 'table.c', 'totals.c', 'write.c')
