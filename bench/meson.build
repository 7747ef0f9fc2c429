# The warm timer takes the executable's grammar, so both are given the same words.
warm = executable('warm', 'warm.c', link_with: cli_library, dependencies: cli_dep)

# It must get through a stage that has a second matrix.
table = files('../tests/compatibility/0.1.0/sample.csv')
test('warm', warm, suite: 'bench',
  args: ['matmul', table, '--with', table, '--with-transpose', '--device', 'cpu', '-o', 'none.h5'])
