# Everything that cudaverse needs to build and run, without root. See docs/install.md.
name: cudaverse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64=13
  - gxx_linux-64=13
  - meson
  - ninja
  - pkg-config
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-cudart-static
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
  - hdf5>=2,<3
  - openblas
  - liblapacke
  - jansson
  - xxhash
  - libdeflate
  - isa-l
  - liblzf
  - blosc
  - zstd
  - libpng
  - zlib
  - openmpi>=5,<6
  - cmocka
