formats += ['csv', 'tsv', 'tsv_folder']
sources += files('dialect.c', 'fields.c', 'header.c', 'id_column.c', 'layout.c', 'read.c', 'rows.c',
  'sample.c', 'text_columns.c', 'text_layout.c', 'text_table.c', 'totals.c', 'write.c')
