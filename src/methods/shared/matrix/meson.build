sources += files('dense.c', 'name_matching.c', 'selection.c', 'summaries.c', 'transpose.c')
