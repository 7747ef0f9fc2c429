sources += files('cpu.c', 'ritz.c', 'spectrum.c')
kernel_sources += ['shared/spectrum/spectrum.cu']
