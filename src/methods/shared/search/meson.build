sources += files('candidates.c', 'metric.c', 'neighbours.c', 'packing_cpu.c', 'ranking_cpu.c',
  'scan_cpu.c')
kernel_sources += ['shared/search/grouping.cu', 'shared/search/lists.cu',
  'shared/search/nearest.cu', 'shared/search/packing.cu', 'shared/search/ranking.cu',
  'shared/search/scan.cu']
