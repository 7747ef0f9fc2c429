stages += 'arith'
sources += files('cpu.c', 'arith.c')
kernel_sources += 'arith/arith.cu'
