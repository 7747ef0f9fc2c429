sources += files('destination.c', 'folder_tree.c', 'staged_file.c', 'staged_folder.c',
  'temporaries.c', 'write_back.c')
