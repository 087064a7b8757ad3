#!/usr/bin/env bash
# Checks that each source file also compiles by itself, as it must with CMAKE_UNITY_BUILD=OFF.
# Files that are compiled as one can hide a missing include. It is too slow for CI.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/../packaging/common.sh"
build_folder=build/separately

configure -DCMAKE_UNITY_BUILD=OFF -DCUDNN_SHIM_WERROR=ON -DCMAKE_BUILD_TYPE=None
cd "$build_folder"

# Generating code would double the time, so only the precompiled headers are really made.
ninja -t commands all >compilations
grep -e '-x c++-header' compilations | xargs -d '\n' -n 1 -P "$(nproc)" sh -c
grep -e ' -c ' compilations | grep -v -e '-x c++-header' -e " -c $PWD/" |
  sed 's/$/ -fsyntax-only/' | xargs -d '\n' -n 1 -P "$(nproc)" sh -c
