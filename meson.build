project('cudaverse', 'c', version: '0.2.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2', 'strip=true'])

cc = meson.get_compiler('c')
# Without fused multiply-add, the CPU and the GPU rank distances by the same bits.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', '-fno-math-errno', '-Wshadow',
  '-DCV_VERSION="@0@"'.format(meson.project_version()), language: 'c')

includes = include_directories('.', 'include', 'src')
base_deps = [dependency('openmp'), dependency('threads'), cc.find_library('m')]
jansson_dep = dependency('jansson', version: '>=2.11')
xxhash_dep = dependency('libxxhash')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
add_project_arguments('-DCV_HAVE_CUDA=@0@'.format(nvcc.found().to_int()), language: 'c')

# Every folder up to the engine adds to these, which make one library.
sources = []
kernel_sources = [] # paths under kernels/
libraries = [base_deps, jansson_dep]
library_args = []
subdir('src/base')
subdir('src/device')
subdir('src/methods')
subdir('src/io')
subdir('src/engine')
subdir('kernels')
engine_library = static_library('cudaverse', sources, include_directories: includes,
  c_args: library_args, dependencies: libraries)
engine_dep = declare_dependency(link_with: engine_library, include_directories: includes,
  dependencies: libraries)

subdir('src/report')
subdir('src/cli')

cudaverse = executable('cudaverse', cli_main, link_with: cli_library, dependencies: cli_dep,
  install: true)
install_man('man/cudaverse.1', 'man/cudaverse-inputs.5', 'man/cudaverse-outputs.5',
  'man/cudaverse-result.5', 'man/cudaverse-memory.7')
subdir('completions')

subdir('tests')
subdir('bench')
