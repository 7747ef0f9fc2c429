xxhash_dep = dependency('libxxhash')
io_libraries = [dependency('hdf5', language: 'c'), dependency('libdeflate'), dependency('libisal'),
  dependency('liblzf'), xxhash_dep]

# Some builds of xxHash can pick AVX2 or AVX-512 at run time, which doubles the checksum's speed.
io_arguments = []
if cc.has_function('XXH3_64bits_update_dispatch', prefix: '#include <xxh_x86dispatch.h>',
    dependencies: xxhash_dep)
  io_arguments += '-DCV_HAVE_XXH_DISPATCH'
endif

io_sources = files(
  'assemble.c', 'checksum.c', 'h5ad.c', 'hdf5_driver.c', 'hdf5_filters.c', 'hdf5_input.c',
  'hdf5_matrix.c', 'hdf5_numbers.c', 'hdf5_objects.c', 'hdf5_raw.c', 'hdf5_strings.c',
  'matrix_market.c', 'matrix_market_lines.c', 'number.c', 'read.c', 'result_read.c',
  'result_write.c', 'source.c', 'staged_file.c', 'text.c')

io_dep = declare_dependency(
  dependencies: [core_dep, io_libraries],
  link_with: static_library('cvio', io_sources,
    c_args: io_arguments, dependencies: [core_dep, io_libraries]))
