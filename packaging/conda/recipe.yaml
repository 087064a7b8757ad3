# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir DIR
package:
  name: cudnn-shim
  version: 0.2.0

source:
  path: ../..

build:
  # An RPATH would lead a bundled copy out of its application's folder.
  dynamic_linking:
    binary_relocation: false
  script:
    - unset LD_RUN_PATH
    - export LDFLAGS="-static-libstdc++ -static-libgcc"
    - sed -i -E 's/-rpath [^ }]+//' $($CXX -print-file-name=specs)
    - packaging/collect-licences.sh $PREFIX $BUILD_PREFIX licences
    - cmake -S . -B conda-build -G Ninja -DCMAKE_INSTALL_PREFIX=$PREFIX -DCMAKE_PREFIX_PATH=$PREFIX
      -DCUDNN_SHIM_TESTS=OFF -DCUDNN_SHIM_LICENCES=$PWD/licences
    - cmake --build conda-build --target shimcheck
    - cmake --install conda-build --strip

requirements:
  build:
    - gxx_linux-64 13.*
    - sysroot_linux-64 2.17.*
    - cmake
    - ninja
  # They are all linked in.
  host:
    - spdlog
    - fmt
    - cli11
    - nlohmann_json
    - tomlplusplus
    - lz4-c
    - lz4-c-static
    - zstd-static
    - zlib
  ignore_run_exports:
    by_name: [spdlog, fmt, tomlplusplus, lz4-c, zstd, libzlib, libstdcxx, libgcc, libstdcxx-ng, libgcc-ng]

tests:
  - script:
      - shimcheck gpus --gpu 6.0 --sms 56 --clock-mhz 1480
      - shimcheck run -- true
      - if readelf -d $PREFIX/lib/cudnn-shim/*/*.so* | grep -E 'PATH|libstdc'; then exit 1; fi
    requirements:
      run:
        - binutils

about:
  license: MIT
  license_file: LICENSE
  summary: Runs programs that need an old cuDNN or cuBLAS on newer GPUs
