text_fixtures = static_library('text_fixtures', 'text_fixtures.c', dependencies: io_fixtures_dep)

foreach subject : ['number', 'matrix_market', 'tables', 'round_trips', 'npy', 'folders', 'sources']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c', dependencies: io_fixtures_dep,
      link_with: text_fixtures),
    env: io_test_env, suite: 'text_input', timeout: 300)
endforeach
