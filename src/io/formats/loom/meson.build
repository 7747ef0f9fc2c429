formats += 'loom'
sources += files('loom.c', 'sparsify.c')
