#!/usr/bin/env bash
# Runs clang-tidy on every C++ file. Headers are checked through the files that include them.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."

# The flags are given here, because the build's own name precompiled headers that only GCC can
# read, and compile some files once for each generation.
tidy() {
  local generation=8
  [[ $1 == examples/* ]] && generation=4
  clang-tidy --quiet "$1" -- -std=c++20 -I"$PWD" -DCUDNN_GENERATION=$generation -DFAKE_MINOR=0 \
    -DFAKE_PATCH=0 -DSPDLOG_FMT_EXTERNAL -DSHIM_SUBDIR='""' -DPROJECT_VERSION='""' \
    2> >(grep -v ' generated\.$' >&2)
}
export -f tidy

echo "Running clang-tidy..."
tests/real/check_abi.sh clang-tidy build/real-cudnn/8.9.7 2>/dev/null
git ls-files -z '*.cpp' ':!tests/real/abi_check.cpp' |
  xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$@"' bash
echo "clang-tidy found nothing."
