xxhash_dep = dependency('libxxhash')
io_libraries = [dependency('hdf5', language: 'c'), dependency('libdeflate'), dependency('libisal'),
  dependency('liblzf'), xxhash_dep]

# Some builds of xxHash can pick AVX2 or AVX-512 at run time, which doubles the checksum's speed.
io_arguments = []
if cc.has_function('XXH3_64bits_update_dispatch', prefix: '#include <xxh_x86dispatch.h>',
    dependencies: xxhash_dep)
  io_arguments += '-DCV_HAVE_XXH_DISPATCH'
endif

io_sources = files('assemble.c', 'checksum.c', 'feature_types.c', 'names.c', 'read.c',
  'source.c', 'strangers.c', 'stream.c')
subdir('text')
subdir('table')
subdir('npy')
subdir('tenx')
subdir('hdf5')
subdir('result')
subdir('export')

io_dep = declare_dependency(
  dependencies: [core_dep, io_libraries],
  link_with: static_library('cvio', io_sources,
    c_args: io_arguments, dependencies: [core_dep, io_libraries]))
