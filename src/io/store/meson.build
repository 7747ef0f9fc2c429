sources += files('attributes.c', 'dataset.c', 'driver.c', 'filters.c', 'grid.c', 'heap.c',
  'listing.c', 'numbers.c', 'objects.c', 'raw.c', 'strings.c', 'writer.c')
