stages += 'markers'
sources += files('cpu.c', 'markers.c', 'preview.c', 'ranked.c', 'ranks.c', 'statistics.c')
kernel_sources += 'markers/markers.cu'
