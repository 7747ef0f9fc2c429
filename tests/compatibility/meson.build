test('released_files',
  executable('test_released_files', 'test_released_files.c', dependencies: harnesses['cli']),
  suite: 'compatibility', depends: cudaverse, timeout: 300)
