if not nvcc.found()
  sources += files('device/absent.c')
  subdir_done()
endif

# NVIDIA's packages, conda's and Debian's each keep the toolkit's libraries in a different place.
fs = import('fs')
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
endif
foreach arch : archs
  if arch == '90'
    nvcc_args += ['-gencode=arch=compute_90a,code=sm_90a', '-DCV_BUILT_FOR_HOPPER']
  else
    nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
  endif
endforeach
# The driver compiles this for any later card that has no code of its own.
portable = archs.contains('80') ? '80' : archs[0]
if portable != '90'
  nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(portable)
endif

# No fused multiply-add unless a kernel asks for one, as on the CPU.
nvcc_args += ['-std=c++17', '-O3', '--fmad=false', '--threads=0', '-Xfatbin=-compress-all',
  '-Xcompiler=-fPIC,-Wall,-Wextra', '-DCV_TOOLKIT_LIBRARIES="@0@"'.format(toolkit_libraries),
  '-DCV_HAVE_CUDA=1', '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'src']
if get_option('werror')
  nvcc_args += ['--Werror=all-warnings', '-Xcompiler=-Werror']
endif

foreach source : kernel_sources
  name = source.underscorify()
  sources += custom_target(name, input: source, output: name + '.o', depfile: name + '.d',
    command: [nvcc, nvcc_args, '-DCV_FOLDER="@0@"'.format(fs.parent(source)), '-MMD', '-MF',
      '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

libraries += [cc.find_library('stdc++'), cc.find_library('rt'),
  cc.find_library('cudart_static', dirs: toolkit_libraries == '' ? [] : [toolkit_libraries])]
