cli_test_deps = [cmocka_dep, jansson_dep, dependency('hdf5', language: 'c'), xxhash_dep, base_deps]
cli_test_args = [
  '-DDEFAULT_BINARY="@0@"'.format(cudaverse.full_path()),
  '-DDEFAULT_DATA="@0@"'.format(meson.project_source_root() / '../shared/data'),
  '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root())]
cli_harness = static_library('cli_harness', 'fixtures.c', 'harness.c', 'results.c',
  c_args: cli_test_args, dependencies: cli_test_deps)

foreach name : ['chain', 'documents', 'failures', 'real_data', 'reports', 'usage']
  program = executable('test_' + name, 'test_' + name + '.c', c_args: cli_test_args,
    link_with: cli_harness, dependencies: cli_test_deps)
  test(name, program, suite: 'cli', depends: cudaverse, timeout: 600)
endforeach

test('progress', executable('test_progress', 'test_progress.c',
  '../../src/cli/progress.c', dependencies: [cmocka_dep, core_dep]),
  suite: 'cli')
