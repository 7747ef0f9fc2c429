# cmocka 2 deprecates assertions that have no replacement in cmocka 1.
cmocka_dep = declare_dependency(compile_args: '-Wno-deprecated-declarations',
  dependencies: dependency('cmocka', required: false, disabler: true), include_directories: '..')

# One copy of the library and its kernels serves every test program, which keeps them small.
shared_engine_dep = declare_dependency(include_directories: includes,
  dependencies: libraries,
  link_with: shared_library('cudaverse_under_test', link_whole: engine_library,
    dependencies: libraries))

# A sanitizer has its own allocator, which the fault library must leave in place.
fault_args = ['-DFAULTS_IN_ALLOCATION=@0@'.format((get_option('b_sanitize') == 'none').to_int())]
faults = shared_module('faults', 'cli/faults.c', c_args: fault_args + '-U_FORTIFY_SOURCE',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  dependencies: cc.find_library('dl', required: false))
cli_test_dep = declare_dependency(compile_args: [fault_args,
  '-DBUILT_WITH_MPI=@0@'.format(mpi_dep.found().to_int())])
default_paths = ['-DDEFAULT_SOURCE="@0@"'.format(meson.project_source_root()),
  '-DDEFAULT_DATA="@0@"'.format(meson.project_source_root() / '../shared/data')]

harnesses = {}
foreach name, parts : {
  'methods': [files('methods/agreement.c', 'methods/annotations.c', 'methods/direct_graph.c',
    'methods/direct_search.c', 'methods/hard_cases.c', 'methods/harness.c'),
    [shared_engine_dep, lapacke_dep]],
  'io': [files('io/blocks.c', 'io/fixtures.c', 'io/hdf5_fixtures.c', 'io/text_fixtures.c'),
    [shared_engine_dep, dependency('zlib')]],
  'cli': [files('cli/fixtures.c', 'cli/harness.c', 'cli/pages.c', 'cli/results.c',
    'cli/tampering.c'), [cli_test_dep, dependency('hdf5', language: 'c'), xxhash_dep, png_dep]],
}
  needs = [cmocka_dep, base_deps, jansson_dep, parts[1]]
  harnesses += {name: declare_dependency(dependencies: needs,
    link_with: static_library(name + '_harness', 'runner.c', parts[0], c_args: default_paths,
      dependencies: needs))}
endforeach
