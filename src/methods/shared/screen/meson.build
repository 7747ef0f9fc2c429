sources += files('cpu.c', 'cpu_packing.c', 'workspace.c')
kernel_sources += ['shared/screen/lists.cu', 'shared/screen/nearest.cu',
  'shared/screen/packing.cu', 'shared/screen/refine.cu', 'shared/screen/scan.cu']
