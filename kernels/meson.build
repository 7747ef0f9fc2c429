fs = import('fs')
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))

if not nvcc.found()
  cuda_dep = declare_dependency(
    link_with: static_library('cvcuda', 'absent.c', dependencies: core_dep))
  subdir_done()
endif

# NVIDIA's packages, conda's and Debian's each keep the toolkit's libraries in a different place.
toolkit = fs.parent(fs.parent(nvcc.full_path()))
toolkit_libraries = ''
foreach folder : [toolkit / 'lib64', toolkit / 'lib', toolkit / 'targets/x86_64-linux/lib',
    toolkit / 'targets/sbsa-linux/lib', toolkit / 'lib/x86_64-linux-gnu', '/usr/local/cuda/lib64']
  if toolkit_libraries == '' and fs.exists(folder / 'libcudart_static.a')
    toolkit_libraries = folder
  endif
endforeach

# A card runs the code of its own generation's first member, so one entry serves each generation.
archs = get_option('gpu_archs')
nvcc_args = []
if archs.length() == 0
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  foreach arch : ['75', '80', '90', '100', '120']
    if 'sm_' + arch in known
      archs += arch
    endif
  endforeach
  nvcc_args += '-gencode=arch=compute_80,code=compute_80' # for cards yet to come
endif
foreach arch : archs
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
endforeach

# No fused multiply-add unless a kernel asks for one, as on the CPU.
nvcc_args += ['-std=c++17', '-O3', '--fmad=false', '--threads=0', '-Xfatbin=-compress-all',
  '-Xcompiler=-fPIC,-Wall,-Wextra', '-DCV_TOOLKIT_LIBRARIES="@0@"'.format(toolkit_libraries),
  '-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'src']
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xcompiler=-Werror']
endif

kernel_objects = []
foreach name : ['algebra', 'clusters', 'grouping', 'libraries', 'lists', 'matrix', 'memory',
    'nearest', 'packing', 'project', 'ranking', 'scan', 'start', 'transpose']
  kernel_objects += custom_target(name + '.cu', input: name + '.cu', output: name + '.o',
    depfile: name + '.d',
    command: [nvcc, nvcc_args, '-MMD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

cuda_dep = declare_dependency(
  link_with: static_library('cvcuda', kernel_objects, link_language: 'c', dependencies: core_dep),
  dependencies: [core_dep,
    cc.find_library('cudart_static', dirs: toolkit_libraries == '' ? [] : [toolkit_libraries]),
    cc.find_library('stdc++'), cc.find_library('dl'), cc.find_library('rt')])
