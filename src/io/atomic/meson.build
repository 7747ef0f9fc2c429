sources += files('staged_file.c', 'staged_folder.c', 'temporaries.c')
