sources += files('model.c', 'step.c')
