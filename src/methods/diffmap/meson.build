stages += 'diffmap'
sources += files('ties.c', 'cpu.c', 'diffmap.c', 'full_kernel.c')
kernel_sources += ['diffmap/diffmap.cu']
