#!/usr/bin/env bash
# Installs the real cuDNN releases that tests/real uses into build/real-cudnn, from conda-forge.
# Needs micromamba, a download of 2.3 GB and 7 GB of disk.
set -euo pipefail
target=$(dirname "$(realpath "$0")")/../build/real-cudnn

if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba on the PATH; see https://mamba.readthedocs.io" >&2
  exit 2
fi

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
