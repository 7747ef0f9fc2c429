io_test_deps = [engine_dep, cmocka_dep, dependency('zlib')]
io_fixtures_dep = declare_dependency(dependencies: io_test_deps, include_directories: '.',
  link_with: static_library('io_fixtures', 'fixtures.c', 'hdf5_fixtures.c',
    dependencies: io_test_deps))
io_test_env = {'CUDAVERSE_TEST_DATA': meson.project_source_root() / '..' / 'shared' / 'data'}

foreach subject : ['transpose', 'result', 'public_files']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c', dependencies: io_fixtures_dep),
    env: io_test_env, suite: 'io', timeout: 300)
endforeach
