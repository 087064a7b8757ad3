# Sourced by the set-up scripts: installs what is missing, then builds.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
build_folder=build

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "These are missing (Debian's names): $*. Install them and run this again." >&2
    exit 2
  fi
  local as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  echo "Installing: $*"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# Each argument is PACKAGE:PROGRAM or PACKAGE:HEADER.
require_packages() {
  local missing=() pair proof
  for pair in "$@"; do
    proof=${pair#*:}
    command -v "$proof" >/dev/null || [ -e "/usr/include/$proof" ] || missing+=("${pair%%:*}")
  done
  [ ${#missing[@]} -eq 0 ] || install_packages "${missing[@]}"
}

require_micromamba() {
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba on the PATH; see https://mamba.readthedocs.io" >&2
    exit 2
  fi
}

# Takes arguments for CMake, if any.
# shellcheck disable=SC2120
configure() {
  require_packages g++:g++ cmake:cmake ninja-build:ninja libspdlog-dev:spdlog/spdlog.h \
    libcli11-dev:CLI/CLI.hpp nlohmann-json3-dev:nlohmann/json.hpp libgtest-dev:gtest/gtest.h \
    libgmock-dev:gmock/gmock.h libtomlplusplus-dev:toml++/toml.h \
    libbenchmark-dev:benchmark/benchmark.h liblz4-dev:lz4.h libzstd-dev:zstd.h zlib1g-dev:zlib.h zip:zip
  local generator=(-G Ninja)
  [ -e "$build_folder/CMakeCache.txt" ] && generator=()
  cmake -S . -B "$build_folder" "${generator[@]}" --log-level=WARNING -DCUDNN_SHIM_SANITIZE= "$@"
}

# Takes targets.
build() {
  echo "Building..."
  cmake --build "$build_folder" --parallel "$(nproc)" --target "$@" >"$build_folder/build.log" || {
    tail -n 40 "$build_folder/build.log" >&2
    exit 1
  }
}

# Takes ctest's arguments. Many tests wait for a child, so more run than there are cores.
run_ctest() {
  ctest --test-dir "$build_folder" --parallel $((2 * $(nproc))) --output-on-failure "$@" |
    grep --line-buffered -Ev '^ +Start +[0-9]+: |\*Skipped |\(Skipped\)$|^The following tests did not run'
}
