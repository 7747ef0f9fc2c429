sources += files('cpu.c', 'lanczos.c')
kernel_sources += 'shared/lanczos/lanczos.cu'
