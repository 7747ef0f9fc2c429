jansson_dep = dependency('jansson', version: '>=2.11')

stages_dep = declare_dependency(
  dependencies: [core_dep, cpu_dep, cuda_dep, jansson_dep],
  link_with: static_library('cvstages',
    'arith.c', 'block_tree.c', 'candidates.c', 'convert.c', 'cuda_open.c', 'distance.c', 'filter.c',
    'gram.c', 'hvg.c', 'kmeans.c', 'knn.c', 'lanczos.c', 'lloyd.c', 'matching.c', 'matmul.c',
    'metric.c', 'model.c', 'neighbours.c', 'normalize.c', 'passes.c', 'pca.c', 'predict.c',
    'reduce.c', 'selecting.c', 'self_test.c', 'standardize.c', 'step.c', 'subset.c', 'svd.c',
    'transpose.c',
    'graph.c', 'linking.c', 'median.c',
    'communities.c', 'levels.c', 'moving.c',
    dependencies: [core_dep, jansson_dep]))
