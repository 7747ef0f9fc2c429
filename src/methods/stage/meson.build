sources += files('history.c', 'model.c', 'options.c', 'stage.c',
  'step.c')
