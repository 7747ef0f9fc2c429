io_test_deps = [io_dep, cmocka_dep, dependency('zlib')]
io_fixtures = static_library('io_fixtures', 'fixtures.c', 'hdf5_fixtures.c',
  dependencies: io_test_deps)

foreach subject : ['number', 'transpose', 'matrix_market', 'hdf5_dense', 'h5ad', 'result',
                   'public_files']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c',
      link_with: io_fixtures, dependencies: io_test_deps),
    env: {'CUDAVERSE_TEST_DATA': meson.project_source_root() / '..' / 'shared' / 'data'},
    suite: 'io', timeout: 300)
endforeach
