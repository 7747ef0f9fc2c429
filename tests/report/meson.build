report_test_deps = [cli_test_deps, png_dep]
report_pages = static_library('report_pages', 'pages.c', include_directories: '..',
  link_with: cli_harness, dependencies: report_test_deps)

foreach subject : ['page', 'plots']
  test(subject, executable('test_' + subject, 'test_' + subject + '.c', include_directories: '..',
      link_with: [report_pages, cli_harness], dependencies: report_test_deps),
    suite: 'report', depends: cudaverse, timeout: 300)
endforeach
