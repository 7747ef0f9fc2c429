sources += files('assemble.c', 'binary.c', 'checksum.c', 'source.c', 'stream.c', 'unsupported.c')
