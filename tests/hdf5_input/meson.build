foreach subject : ['hdf5_dense', 'h5ad', 'annotations', 'cell_formats', 'other_writers',
    'hdf5_round_trip', 'hdf5_damage', 'public_hdf5']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c', dependencies: io_fixtures_dep),
    env: io_test_env, suite: 'hdf5_input', timeout: 300)
endforeach
