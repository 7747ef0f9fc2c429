sources += files('attributes.c', 'dataset.c', 'driver.c', 'filters.c', 'grid.c', 'heap.c',
  'listing.c', 'numbers.c', 'objects.c', 'raw.c', 'reading_mark.c', 'strings.c', 'writer.c')
