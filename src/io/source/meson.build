sources += files('assemble.c', 'checksum.c', 'source.c', 'stream.c', 'unsupported.c')
