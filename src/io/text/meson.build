sources += files('blocks.c', 'digits.c', 'name_file.c', 'number.c', 'table.c', 'tables.c', 'text.c',
  'text_stream.c')
