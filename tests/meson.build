# cmocka 2 deprecates assertions that have no replacement in cmocka 1.
cmocka_dep = declare_dependency(compile_args: '-DCMOCKA_DISABLE_DEPRECATION_WARNINGS',
  dependencies: dependency('cmocka', required: false, disabler: true))

subdir('io')
subdir('numerics')
subdir('cli')
