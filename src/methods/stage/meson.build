sources += files('frame.c', 'history.c', 'keys.c', 'lineage.c', 'model.c', 'named_axis.c',
  'options.c', 'stage.c', 'step.c', 'step_annotations.c', 'summary.c', 'units.c')
