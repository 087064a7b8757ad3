#!/usr/bin/env bash
# Installs the real cuDNN and cuBLAS releases that tests/real uses into build/real-cudnn, from
# conda-forge and PyPI. Needs micromamba, pip, a download of 4 GB and 11 GB of disk.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
require_micromamba
target=$PWD/build/real-cudnn

install() {
  local prefix=$target/$1
  shift
  [ -e "$prefix/.complete" ] && return
  rm -rf "$prefix"
  micromamba create --quiet --yes --no-deps --prefix "$(realpath -m "$prefix")" --channel conda-forge "$@"
  touch "$prefix/.complete"
}

install 7.6.5 cudnn=7.6.5.32=ha8d7eb6_1
install 8.9.7 cudnn=8.9.7.29=h092f7fd_3 libcublas=12.2 cuda-nvrtc=12.2
install 9.10.2 libcudnn=9.10.2 libcudnn-dev=9.10.2 libcublas=12.2 cuda-nvrtc=12.2
install 9.19.0 libcudnn=9.19.0 libcublas=13 cuda-nvrtc=13
install cublas9.2 cudatoolkit=9.2
install cublas10.0 cudatoolkit=10.0
install cublas10.2 cudatoolkit=10.2
install cublas12 libcublas-dev=12.9
ln -sfn targets/x86_64-linux/include "$target/cublas12/include"

# conda-forge has no headers for 11.
prefix=$target/cublas11
if [ ! -e "$prefix/.complete" ]; then
  rm -rf "$prefix"
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$prefix" \
    nvidia-cublas-cu11==11.11.3.6 nvidia-cuda-runtime-cu11==11.8.89
  mv "$prefix"/nvidia/cublas/{include,lib} "$prefix"
  cp "$prefix/nvidia/cuda_runtime/include/library_types.h" "$prefix/include"
  touch "$prefix/.complete"
fi
