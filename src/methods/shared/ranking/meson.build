sources += files('cpu.c', 'metric.c')
kernel_sources += 'shared/ranking/ranking.cu'
