sources += files('history.c', 'model.c', 'neighbour_cache.c', 'options.c', 'rerun.c', 'stage.c',
  'step.c')
