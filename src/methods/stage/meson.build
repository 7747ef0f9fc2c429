sources += files('model.c', 'neighbour_cache.c', 'step.c')
