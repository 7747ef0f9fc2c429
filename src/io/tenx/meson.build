io_sources += files('find.c', 'folder.c')
