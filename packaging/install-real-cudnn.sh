#!/usr/bin/env bash
# Installs the real releases of NVIDIA's libraries that the tests use into build/real-cudnn, from
# conda-forge and PyPI. Needs micromamba, pip, a download of 7 GB and 12 GB of disk.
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
install nvcc12.0 cuda-{nvcc-tools,nvcc-impl,nvcc-dev_linux-64,cudart-dev_linux-64,cccl_linux-64}=12.0

# The wheels' libraries and headers, gathered as in a toolkit.
install_wheels() {
  local prefix=$target/$1
  shift
  [ -e "$prefix/.complete" ] && return
  rm -rf "$prefix"
  python3 -m pip install --quiet --disable-pip-version-check --no-deps --target "$prefix/wheels" "$@"
  mkdir "$prefix"/{include,lib}
  cp -rlf "$prefix"/wheels/nvidia/*/{include,lib} "$prefix"
  rm -r "$prefix/wheels"
  touch "$prefix/.complete"
}

install_wheels cuda11 nvidia-{cuda-runtime-cu11==11.8.89,cuda-nvcc-cu11==11.8.89} \
  nvidia-{cublas-cu11==11.11.3.6,cufft-cu11==10.9.0.58,curand-cu11==10.3.0.86} \
  nvidia-{cusolver-cu11==11.4.1.48,cusparse-cu11==11.7.5.86,cuda-nvrtc-cu11==11.8.89}
install_wheels cuda12 nvidia-{cuda-runtime-cu12==12.9.79,cuda-nvcc-cu12==12.9.86} \
  nvidia-{cublas-cu12==12.9.1.4,cufft-cu12==11.4.1.4,curand-cu12==10.3.10.19} \
  nvidia-{cusolver-cu12==11.7.5.82,cusparse-cu12==12.5.10.65,nvjitlink-cu12==12.9.86}
install_wheels cuda13 nvidia-{cuda-runtime==13.0.96,cuda-crt==13.0.88,cuda-nvrtc==13.0.88,nvtx==13.0.85} \
  nvidia-{cublas==13.1.0.3,cufft==12.0.0.61,curand==10.4.0.35} \
  nvidia-{cusolver==12.0.4.66,cusparse==12.6.3.3,nvjitlink==13.0.88}

# The decoder of machine code, where `shimcheck fetch --decoder` would put it.
[ -x "$target/cudnn-shim/decoder/nvidia/cu13/bin/nvdisasm" ] || python3 -m pip install --quiet --upgrade \
  --disable-pip-version-check --no-deps --target "$target/cudnn-shim/decoder" nvidia-cuda-nvdisasm==13.5.76

[ -x "$target/assembler/nvidia/cuda_nvcc/bin/ptxas" ] || python3 -m pip install --quiet --upgrade \
  --disable-pip-version-check --no-deps --target "$target/assembler" nvidia-cuda-nvcc-cu12==12.9.86

# Only its headers are used, and they include a toolkit's.
install magma magma=2.5.2
cp -rlf "$target"/cuda11/include "$target"/magma
