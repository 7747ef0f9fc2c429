sources += files('header.c', 'lines.c', 'read.c', 'write.c')
