formats += 'result_file'
sources += files('axes_read.c', 'axes_write.c', 'checksums.c', 'format.c', 'layout.c',
  'result_read.c', 'result_write.c', 'stored_result.c')
