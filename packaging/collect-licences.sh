#!/usr/bin/env bash
# Copies the licences of the conda packages that are linked in.
# Usage: collect-licences.sh LIBRARY_PREFIX COMPILER_PREFIX OUTPUT_FOLDER
set -euo pipefail
mkdir -p "$3"
# A package's licence is not installed; it stays in the download cache.
for package in spdlog fmt cli11 nlohmann_json tomlplusplus lz4-c-static zstd-static zlib; do
  unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$1/conda-meta/$package"-[0-9]*.json)
  cp -rLT "$unpacked/info/licenses" "$3/$package"
done
cp -rLT "$2/share/licenses/libstdc++" "$3/libstdc++-and-libgcc"
