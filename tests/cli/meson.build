cli_test_deps = [cmocka_dep, jansson_dep, dependency('hdf5', language: 'c'), xxhash_dep, base_deps]
cli_test_args = [
  '-DDEFAULT_BINARY="@0@"'.format(cudaverse.full_path()),
  '-DDEFAULT_DATA="@0@"'.format(meson.project_source_root() / '../shared/data'),
  '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())]
cli_harness = static_library('cli_harness', 'fixtures.c', 'harness.c', 'results.c', 'tampering.c',
  c_args: cli_test_args, dependencies: cli_test_deps)

foreach name : ['agreement', 'chain', 'documents', 'failures', 'findings', 'graphs',
    'memory_needs', 'outputs', 'real_data', 'reports', 'selections', 'streaming', 'usage', 'verify']
  program = executable('test_' + name, 'test_' + name + '.c', c_args: cli_test_args,
    link_with: cli_harness, dependencies: cli_test_deps)
  test(name, program, suite: 'cli', depends: cudaverse, timeout: 1200)
endforeach

test('ranks', executable('test_ranks', 'test_ranks.c',
    c_args: [cli_test_args, '-DBUILT_WITH_MPI=@0@'.format(mpi_dep.found().to_int())],
    link_with: cli_harness, dependencies: cli_test_deps),
  suite: 'cli', depends: cudaverse, timeout: 600)

# A sanitizer has its own allocator, which the library must leave in place.
fault_args = ['-DFAULTS_IN_ALLOCATION=@0@'.format((get_option('b_sanitize') == 'none').to_int())]
faults = shared_module('faults', 'faults.c', c_args: fault_args + '-U_FORTIFY_SOURCE',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  dependencies: cc.find_library('dl', required: false))
test('faults', executable('test_faults', 'test_faults.c',
    c_args: [cli_test_args, fault_args, '-DFAULT_LIBRARY="@0@"'.format(faults.full_path())],
    link_with: cli_harness, link_depends: faults, dependencies: cli_test_deps),
  suite: 'cli', depends: [cudaverse, faults], timeout: 600)

test('progress', executable('test_progress', 'test_progress.c',
  '../../src/cli/progress.c', dependencies: [cmocka_dep, engine_dep]),
  suite: 'cli')
