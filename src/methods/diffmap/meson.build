stages += 'diffmap'
sources += files('diffmap.c', 'full_kernel.c')
