formats += 'result'
sources += files('axes_read.c', 'axes_write.c', 'checksums.c', 'layout.c', 'read.c',
  'stored_result.c', 'write.c')
