stages += 'matmul'
sources += files('cpu.c', 'matmul.c')
kernel_sources += 'matmul/matmul.cu'
