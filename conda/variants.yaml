# One package is built for each version of CUDA. `--variant cuda=13.0` builds only that one.
cuda: ["12.9", "13.0"]

c_compiler: [gcc]
c_compiler_version: ["13"]
cxx_compiler: [gxx]
cxx_compiler_version: ["13"]
# The oldest glibc that the package runs on.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
