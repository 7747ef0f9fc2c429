io_sources += files('matrix_market.c', 'matrix_market_lines.c', 'number.c', 'text.c')
