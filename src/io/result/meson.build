io_sources += files('result_read.c', 'result_write.c', 'staged_file.c')
