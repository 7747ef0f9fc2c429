stages += 'svd'
sources += files('cpu.c', 'svd.c')
kernel_sources += 'svd/svd.cu'
