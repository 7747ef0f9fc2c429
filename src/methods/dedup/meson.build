stages += 'dedup'
sources += files('cpu.c', 'dedup.c', 'links.c')
kernel_sources += 'dedup/dedup.cu'
