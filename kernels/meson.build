cuda_dep = declare_dependency(
  link_with: static_library('cvcuda', 'absent.c', dependencies: core_dep))
