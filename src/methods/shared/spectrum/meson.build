sources += files('cpu.c', 'pieces.c', 'ritz.c', 'spectrum.c')
kernel_sources += ['shared/spectrum/spectrum.cu']
