io_sources += files('driver.c', 'filters.c', 'h5ad.c', 'input.c', 'matrix.c', 'numbers.c',
  'objects.c', 'raw.c', 'strings.c')
