stages += 'normalize'
sources += files('cpu.c', 'normalize.c')
kernel_sources += 'normalize/normalize.cu'
