sources += files('destination.c', 'staged_file.c', 'staged_folder.c', 'temporaries.c')
