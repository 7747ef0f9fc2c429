sources += files('assemble.c', 'binary.c', 'checksum.c', 'file_hash.c', 'folder.c',
  'folder_hash.c', 'source.c', 'stream.c', 'unsupported.c')
