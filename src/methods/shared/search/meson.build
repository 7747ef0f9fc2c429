sources += files('cpu.c', 'neighbours.c')
kernel_sources += 'shared/search/search.cu'
