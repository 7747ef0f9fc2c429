cmocka_dep = dependency('cmocka', required: false, disabler: true)

subdir('io')
subdir('numerics')
subdir('cli')
