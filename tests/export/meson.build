foreach subject : ['digits', 'tables']
  test(subject,
    executable('test_' + subject, 'test_' + subject + '.c', dependencies: io_fixtures_dep),
    suite: 'export', timeout: 300)
endforeach

test('examples', executable('test_examples', 'test_examples.c', c_args: cli_test_args,
  include_directories: '..', link_with: cli_harness, dependencies: cli_test_deps),
  suite: 'export', depends: cudaverse, timeout: 600)
