#!/usr/bin/env bash
# A program linked to the real cudart and cuBLAS 10.0, with an RPATH to them, multiplies matrices.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/cuda" --no-deps cudatoolkit=10.0
  # shellcheck disable=SC2016 # the loader expands it
  c++ -std=c++20 -O2 "$here/gemm_check.cpp" -o "$folder/gemm_check" -L"$folder/cuda/lib" \
    -lcublas -lcudart -Wl,--disable-new-dtags,-rpath,'$ORIGIN/cuda/lib'
}
install_once

# With compilation forbidden, a library that has no machine code for this GPU fails.
CUDA_DISABLE_PTX_JIT=1 "$shimcheck" run -- "$folder/gemm_check"
