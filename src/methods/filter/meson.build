stages += 'filter'
sources += files('cpu.c', 'filter.c')
kernel_sources += 'filter/filter.cu'
