blas_deps = [dependency('openblas'), dependency('lapacke', required: false)]
if not blas_deps[1].found()
  blas_deps = [blas_deps[0], cc.find_library('lapacke')]
endif

cpu_dep = declare_dependency(
  dependencies: [core_dep, blas_deps],
  link_with: static_library('cvcpu',
    'algebra.c', 'backend.c', 'clusters.c', 'matrix.c', 'packing.c', 'ranking.c', 'scan.c',
    dependencies: [core_dep, blas_deps]))
