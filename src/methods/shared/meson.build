sources += files('graph/components.c', 'graph/connectivities.c', 'graph/cpu.c', 'graph/median.c',
  'graph/neighbour_graph.c', 'lanczos/cpu.c', 'lanczos/lanczos.c', 'lloyd/cpu.c', 'lloyd/lloyd.c',
  'matrix/dense.c', 'matrix/name_matching.c', 'matrix/selection.c', 'matrix/summaries.c',
  'matrix/transpose.c', 'ranking/cpu.c', 'ranking/metric.c', 'screen/cpu.c', 'screen/workspace.c',
  'search/cpu.c', 'search/neighbours.c', 'self_test/self_test.c', 'spectrum/cpu.c',
  'spectrum/renumbering.c', 'spectrum/ritz.c', 'spectrum/spectrum.c', 'ties/ties.c')
sources += files('lloyd/assign.c', 'screen/cpu_cells.c', 'screen/cpu_scan.c', 'search/index.c',
  'search/probed.c', 'search/queues.c')
kernel_sources += ['shared/screen/bytes.cu', 'shared/screen/mutual.cu',
  'shared/screen/probes.cu', 'shared/screen/queues.cu']
sources += files('dispersion/dispersion.c')
sources += files('groups/axis.c', 'groups/cpu.c', 'groups/grouping.c', 'groups/moments.c',
  'groups/sorted_rows.c', 'groups/sums.c')
kernel_sources += 'shared/groups/groups.cu'
sources += files('graph/assembly.c', 'graph/symmetrize.c')
sources += files('standardize/column_plan.c')
kernel_sources += ['shared/graph/graph.cu', 'shared/lanczos/lanczos.cu', 'shared/lloyd/lloyd.cu',
  'shared/ranking/ranking.cu', 'shared/screen/lists.cu', 'shared/screen/nearest.cu',
  'shared/screen/packing.cu', 'shared/screen/refine.cu', 'shared/screen/scan.cu',
  'shared/search/search.cu', 'shared/spectrum/spectrum.cu']
