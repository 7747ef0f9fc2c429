stages += 'graph'
sources += files('graph.c')
