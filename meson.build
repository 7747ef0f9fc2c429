project('cudaverse', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2', 'strip=true'])

cc = meson.get_compiler('c')
# Without fused multiply-add, the CPU and the GPU rank distances by the same bits.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-Wshadow',
  '-DCV_VERSION="@0@"'.format(meson.project_version()), language: 'c')

includes = include_directories('include', 'src')
base_deps = [dependency('openmp'), dependency('threads'), cc.find_library('m')]

subdir('src/core')
subdir('src/io')
subdir('src/cpu')
subdir('kernels')
subdir('src/stages')
subdir('src/report')
subdir('src/cli')

cudaverse = executable('cudaverse', cli_sources, c_args: cli_args, dependencies: cli_deps,
  install: true)
install_man('man/cudaverse.1')
subdir('completions')

subdir('tests')
subdir('bench')
