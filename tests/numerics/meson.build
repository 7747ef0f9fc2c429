harness_dep = declare_dependency(
  dependencies: [engine_dep, cmocka_dep, lapacke_dep],
  link_with: static_library('numerics_harness', 'direct_graph.c', 'hard_cases.c', 'harness.c',
    dependencies: [engine_dep, cmocka_dep]))

foreach name : ['arithmetic', 'communities', 'diffmap', 'distance', 'graph', 'hvg', 'kmeans', 'knn',
    'matmul', 'normalize', 'operations', 'pca', 'predict', 'selection', 'svd', 'tsne',
    'tsne_forces', 'umap']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: harness_dep),
    suite: 'numerics', timeout: 1200)
endforeach
