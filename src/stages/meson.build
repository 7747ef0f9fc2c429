jansson_dep = dependency('jansson', version: '>=2.11')

stages_dep = declare_dependency(
  dependencies: [core_dep, cpu_dep, cuda_dep, jansson_dep],
  link_with: static_library('cvstages',
    'arith.c', 'block_tree.c', 'candidates.c', 'communities.c', 'convert.c', 'cuda_open.c',
    'diffmap.c', 'distance.c', 'filter.c', 'full_kernel.c', 'gram.c', 'gram_operator.c',
    'graph.c', 'hvg.c', 'kmeans.c', 'knn.c', 'knn_blocks.c', 'lanczos.c', 'levels.c', 'linking.c',
    'lloyd.c', 'matching.c', 'matmul.c', 'median.c', 'metric.c', 'model.c', 'moving.c',
    'neighbours.c', 'normalize.c', 'passes.c', 'pca.c', 'pieces.c', 'predict.c', 'reduce.c',
    'ritz.c', 'selecting.c', 'self_test.c', 'spectrum.c', 'standardize.c', 'step.c', 'subset.c',
    'svd.c', 'transpose.c', 'tsne.c', 'tsne_forces.c', 'umap.c', 'umap_start.c',
    dependencies: [core_dep, jansson_dep]))
