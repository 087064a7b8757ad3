#!/usr/bin/env bash
# Runs clang-tidy on every C++ file. Headers are checked through the files that include them.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/../packaging/common.sh"

# Earlier releases spend most of their time on checking the standard library's headers.
require_micromamba
[ -x build/clang-tools/bin/clang-tidy ] || micromamba create --quiet --yes --channel conda-forge \
  --prefix "$PWD/build/clang-tools" clang-tools=22.1.0 clang-22
PATH=$PWD/build/clang-tools/bin:$PATH

# The flags are given here, because the build's own name precompiled headers that only GCC can read.
tidy() {
  clang-tidy --quiet --config-file=.clang-tidy "$1" -- -std=c++20 -I"$PWD" -Ibuild \
    -Wno-deprecated-declarations \
    -DCUDNN_GENERATION=8 -DFAKE_MINOR=0 -DFAKE_PATCH=0 \
    -DSPDLOG_FMT_EXTERNAL -DSHIM_SUBDIR='""' -DPROJECT_VERSION='""' \
    2> >(grep -v ' generated\.$' >&2)
}
export -f tidy

# Most of the time goes on parsing the standard library's headers, so the files of a folder, or of a test
# program, are checked as one. That needs their private names to differ. Programs cannot be joined.
units=$(mktemp -d)
trap 'rm -r "$units"' EXIT
for file in $(git ls-files '*.cpp' ':!tests/symbols/*/abi_check.cpp'); do
  case $file in
    tests/hosts/* | tests/fakes/* | tests/applications/* | tests/benchmarks/launch.cpp | \
      tests/benchmarks/lift.cpp | \
      */dead_kernel_host.cpp | shim/guard/enter.cpp | shim/core/plain_marker.cpp | shim/core/front/core_beside.cpp) unit=$file ;;
    shim/cudnn/* | shim/kernels/*) unit=translation ;;
    shim/nvrtc/lowering.cpp) unit=shim/jit ;;
    capability/* | code/* | lift/* | shimcheck/* | symbols/*) unit=${file%%/*} ;;
    *)
      unit=$(grep -ls "/$file\"" build/tests/CMakeFiles/*_tests.dir/Unity/*.cxx | head -n 1) ||
        unit=$(dirname "$file")
      ;;
  esac
  echo "#include \"$file\"  // NOLINT(bugprone-suspicious-include)" >>"$units/${unit//[\/.]/-}.cpp"
done

tests/symbols/cudnn/check_abi.sh clang-tidy build 8.9.7 2>/dev/null
tests/symbols/cublas/check_abi.sh clang-tidy build 11 2>/dev/null
tests/symbols/check_abi.sh clang-tidy build magma magma 2>/dev/null
grep '^[a-z]' symbols/catalogue.txt | while read -r library; do
  [ -e "tests/symbols/$library/check_abi.sh" ] ||
    tests/symbols/check_abi.sh clang-tidy build "$library" cuda13 2>/dev/null
done
# The largest first, so that no core is left alone with one.
find "$units" -name '*.cpp' -printf '%s %p\0' | sort -zrn | cut -zd' ' -f2- |
  xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$@"' bash
echo "clang-tidy found nothing."
