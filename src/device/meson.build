sources += files('block_tree.c', 'compact.c', 'cpu/algebra.c', 'cpu/backend.c', 'cpu/blas.c',
  'cpu/compact.c', 'cpu/matrix.c', 'cpu/selection.c', 'cpu/sorting.c', 'cuda.c', 'digest.c',
  'half.c', 'lazy.c', 'memory.c', 'narrowing.c', 'pass.c', 'pass_blocks.c', 'pass_ranks.c',
  'transfer.c', 'widening.c')
kernel_sources += ['device/algebra.cu', 'device/compact.cu', 'device/libraries.cu',
  'device/matrix.cu', 'device/memory.cu', 'device/moments.cu', 'device/sorting.cu',
  'device/project.cu', 'device/selection.cu', 'device/start.cu', 'device/transpose.cu']

lapacke_dep = dependency('lapacke', required: false)
if not lapacke_dep.found()
  lapacke_dep = cc.find_library('lapacke')
endif
mpi_dep = dependency('ompi-c', version: '>=4', required: get_option('mpi'))

# Only the headers of these three: the libraries themselves are opened on first use.
libraries += [dependency('openblas').partial_dependency(compile_args: true),
  lapacke_dep.partial_dependency(compile_args: true), cc.find_library('dl')]
if mpi_dep.found()
  sources += files('mpi/library.c', 'mpi/team.c')
  libraries += mpi_dep.partial_dependency(compile_args: true).as_system()
endif
