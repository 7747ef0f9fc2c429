sources += files('audit.c', 'axes_read.c', 'axes_write.c', 'checksums.c', 'layout.c',
  'provenance_read.c', 'result_read.c', 'result_write.c')
