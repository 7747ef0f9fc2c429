sources += files('list.c', 'table.c')
