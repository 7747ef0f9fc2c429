blocks = static_library('blocks', 'blocks.c', dependencies: io_fixtures_dep)
foreach subject : ['hdf5_dense', 'h5ad', 'annotations', 'cell_formats', 'other_writers',
    'hdf5_round_trip', 'hdf5_damage', 'public_hdf5', 'row_reader', 'ceiling']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c', dependencies: io_fixtures_dep,
      link_with: blocks),
    env: io_test_env, suite: 'hdf5_input', timeout: 300)
endforeach
