sources += files('lanczos.c')
