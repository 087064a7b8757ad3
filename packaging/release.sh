#!/usr/bin/env bash
# Builds the tarball, the .deb, the .rpm and the wheel into build/release, with conda-forge's
# toolchain for glibc 2.17, and checks them. Needs micromamba.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
require_micromamba
require_packages rpm:rpmbuild file:file binutils:readelf

out=$PWD/build/release
tools=$out/toolchain
compiler=$tools/bin/x86_64-conda-linux-gnu-g++

if [ ! -e "$tools/.complete" ]; then
  rm -rf "$tools"
  micromamba create --quiet --yes --always-copy --prefix "$tools" --channel conda-forge \
    gxx_linux-64=13 sysroot_linux-64=2.17 cmake ninja patchelf gtest gmock pip wheel \
    spdlog fmt cli11 nlohmann_json tomlplusplus lz4-c=1.9.4 lz4-c-static=1.9.4 zstd-static zlib
  # This compiler would give everything an RPATH to its own folder.
  sed -i -E 's/-rpath [^ }]+//' "$("$compiler" -print-file-name=specs)"
  packaging/collect-licences.sh "$tools" "$tools" "$tools/licences"
  touch "$tools/.complete"
fi

# The example and the stand-in are built only for the check.
runtime="-static-libstdc++ -static-libgcc"
"$tools/bin/cmake" -S . -B "$out/build" -G Ninja --log-level=WARNING \
  -DCMAKE_MAKE_PROGRAM="$tools/bin/ninja" -DCMAKE_CXX_COMPILER="$compiler" \
  -DCMAKE_PREFIX_PATH="$tools" -DCUDNN_SHIM_TESTS=ON -DCUDNN_SHIM_LICENCES="$tools/licences" \
  -DCMAKE_EXE_LINKER_FLAGS="$runtime" -DCMAKE_SHARED_LINKER_FLAGS="$runtime" \
  -DCMAKE_CXX_FLAGS="-ffile-prefix-map=$PWD=. -ffile-prefix-map=$tools=."
"$tools/bin/cmake" --build "$out/build" --parallel "$(nproc)" \
  --target shimcheck train_network fake_driver stand_in
rm -f "$out"/cudnn[-_]shim*
"$tools/bin/cpack" --config "$out/build/CPackConfig.cmake" -B "$out"
packaging/check-release.sh "$out"/cudnn-shim*.tar.xz "$tools" "$out/build"

# From the same build folder, so it holds the binaries that were just checked.
PATH=$tools/bin:$PATH pip wheel --quiet --no-deps --wheel-dir "$out" -C build-dir="$out/build" .
"$tools/bin/wheel" tags --remove --platform-tag manylinux2014_x86_64 "$out"/*.whl >/dev/null
tests/packaging/wheel.sh "$out"/*.whl "$out/build"
ls -1 "$out"/cudnn[-_]shim*
