core_dep = declare_dependency(
  include_directories: includes,
  dependencies: base_deps,
  link_with: static_library('cvcore', 'clock.c', 'matrix.c', 'status.c', 'transpose.c',
    include_directories: includes, dependencies: base_deps))
