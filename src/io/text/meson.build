io_sources += files('blocks.c', 'matrix_market.c', 'matrix_market_header.c',
  'matrix_market_lines.c', 'name_file.c', 'number.c', 'text.c')
