stages += 'diffmap'
sources += files('cpu.c', 'diffmap.c', 'full_kernel.c')
kernel_sources += ['diffmap/diffmap.cu']
