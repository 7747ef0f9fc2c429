formats += ['csv', 'tsv', 'tsv_folder']
sources += files('columns.c', 'dialect.c', 'fields.c', 'header.c', 'headings.c', 'id_column.c',
  'label_rows.c', 'layout.c', 'lists.c', 'long_form.c', 'numeric_ids.c', 'pasted.c', 'pivot.c', 'read.c',
  'repeats.c', 'roles.c', 'rows.c', 'sample.c', 'text_columns.c', 'text_layout.c', 'text_table.c',
  'totals.c', 'word_vectors.c', 'write.c')
