# cmocka 2 deprecates assertions that have no replacement in cmocka 1.
cmocka_dep = declare_dependency(compile_args: '-Wno-deprecated-declarations',
  dependencies: dependency('cmocka', required: false, disabler: true))

subdir('io')
subdir('text_input')
subdir('hdf5_input')
subdir('numerics')
subdir('cli')
subdir('export')
subdir('report')
