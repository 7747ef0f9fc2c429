foreach subject : ['number', 'matrix_market']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c', dependencies: io_fixtures_dep),
    env: io_test_env, suite: 'text_input', timeout: 300)
endforeach
