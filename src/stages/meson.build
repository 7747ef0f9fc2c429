stages_dep = declare_dependency(
  dependencies: [core_dep, cpu_dep, cuda_dep],
  link_with: static_library('cvstages',
    'block_tree.c', 'candidates.c', 'convert.c', 'cuda_open.c', 'gram.c', 'kmeans.c', 'knn.c',
    'lanczos.c', 'lloyd.c', 'neighbours.c', 'normalize.c', 'pca.c', 'self_test.c',
    'standardize.c', 'step.c',
    dependencies: core_dep))
