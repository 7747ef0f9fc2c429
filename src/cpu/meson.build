lapacke_dep = dependency('lapacke', required: false)
if not lapacke_dep.found()
  lapacke_dep = cc.find_library('lapacke')
endif

# Only their headers: blas.c opens the libraries themselves.
blas_headers = [dependency('openblas').partial_dependency(compile_args: true),
  lapacke_dep.partial_dependency(compile_args: true)]

cpu_dep = declare_dependency(
  dependencies: [core_dep, cc.find_library('dl')],
  link_with: static_library('cvcpu',
    'algebra.c', 'backend.c', 'blas.c', 'clusters.c', 'communities.c', 'factors.c', 'graph.c',
    'matrix.c', 'ordering.c', 'packing.c', 'ranking.c', 'scan.c', 'selection.c', 'spectrum.c',
    'tsne.c', 'umap.c',
    dependencies: [core_dep, blas_headers]))
