sources += files('cpu.c', 'lloyd.c')
kernel_sources += 'shared/lloyd/lloyd.cu'
