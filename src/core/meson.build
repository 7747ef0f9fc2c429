core_dep = declare_dependency(
  include_directories: includes,
  dependencies: base_deps,
  link_with: static_library('cvcore',
    'ceiling.c', 'clock.c', 'cuda_start.c', 'feed.c', 'feed_whole.c', 'labels.c', 'matrix.c',
    'memory.c', 'pass.c', 'pass_fetch.c', 'pass_results.c', 'progress.c', 'status.c', 'transfer.c',
    'transpose.c',
    include_directories: includes, dependencies: base_deps))
