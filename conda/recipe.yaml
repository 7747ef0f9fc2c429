# The conda package. docs/install.md has the commands that build and install it.
context:
  # rattler-build reads a file only with --experimental.
  version: ${{ ((load_from_file("../meson.build") | split("version:"))[1] | split("'"))[1] }}

package:
  name: cudaverse
  version: ${{ version }}

source:
  path: ..

build:
  string: cuda${{ cuda | replace(".", "") }}_h${{ hash }}
  script:
    env:
      GPU_ARCHS: ${{ env.get("CUDAVERSE_GPU_ARCHS", default="") }}
    content:
      - meson setup build $MESON_ARGS -Dcuda=enabled -Dmpi=enabled -Dgpu_archs="$GPU_ARCHS"
      - meson compile -C build -j "$CPU_COUNT" cudaverse:executable
      - meson install -C build --no-rebuild

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cuda-nvcc ${{ cuda }}.*
    - meson
    - ninja
    - pkg-config
  host:
    - cuda-version ${{ cuda }}.*
    - libcublas-dev
    - libcusolver-dev
    - libcusparse-dev
    - hdf5 >=2,<3
    - openblas
    - liblapacke
    - libgomp
    - jansson
    - xxhash
    - libdeflate
    - isa-l
    - liblzf
    - blosc
    - zstd
    - libpng
    - zlib
    - openmpi >=5,<6
  # The host packages add their own libraries to these. Nothing asks for a driver (__cuda).
  run:
    - ${{ pin_compatible("cuda-version", upper_bound="x") }}
    - libgomp
    - libopenblas
    # Only OpenBLAS is held to one thread, which keeps the results the same at any thread count.
    - liblapacke * *openblas

tests:
  - package_contents:
      bin:
        - cudaverse
      files:
        - share/man/man1/cudaverse.1
        - share/bash-completion/completions/cudaverse
  - files:
      source:
        - examples/
        - tests/conda/study.sh
    requirements:
      run:
        - gawk
    script:
      - test "$(cudaverse --version)" = "cudaverse ${{ version }}"
      - tests/conda/study.sh study

about:
  summary: Single-cell studies and large matrices on an NVIDIA GPU or the CPU
  license: MIT
  license_file: LICENSE
