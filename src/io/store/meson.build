sources += files('attributes.c', 'crash.c', 'dataset.c', 'driver.c', 'filters.c', 'grid.c',
  'heap.c', 'numbers.c', 'object_header.c', 'objects.c', 'raw.c', 'strings.c', 'writer.c')
