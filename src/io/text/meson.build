io_sources += files('matrix_market.c', 'matrix_market_lines.c', 'name_file.c', 'number.c', 'text.c')
