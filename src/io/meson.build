libraries += [dependency('hdf5', language: 'c'), dependency('libdeflate'), dependency('libisal'),
  dependency('liblzf'), dependency('blosc'), dependency('libzstd'), xxhash_dep]

# Some builds of xxHash can pick AVX2 or AVX-512 at run time, which doubles the checksum's speed.
if cc.has_function('XXH3_64bits_update_dispatch', prefix: '#include <xxh_x86dispatch.h>',
    dependencies: xxhash_dep)
  library_args += '-DCV_HAVE_XXH_DISPATCH'
endif

# Each folder includes only from those before it, and the files here from all of them.
subdir('atomic')
subdir('source')
subdir('text')
subdir('store')
subdir('store_input')
subdir('store_output')
subdir('tables')
subdir('formats')
subdir('samples')
sources += files('format_list.c', 'provenance.c', 'read.c', 'write.c')
