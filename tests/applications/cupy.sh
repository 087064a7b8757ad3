#!/usr/bin/env bash
# PyPI's cupy-cuda102 12.3.0 with NVRTC 10.2 and no other library of that toolkit, not even its runtime.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/env" python=3.8 pip
  "$folder/env/bin/pip" install --quiet --prefer-binary cupy-cuda102==12.3.0 scipy
  conda_environment "$folder/cuda10.2" --no-deps cudatoolkit=10.2
  mkdir "$folder/nvrtc"
  cp -a "$folder"/cuda10.2/lib/libnvrtc* "$folder/nvrtc"
  rm -r "$folder/cuda10.2"
}
install_once

caches=$(mktemp -d)
trap 'rm -r "$caches"' EXIT
export CUDA_CACHE_PATH=$caches/driver CUPY_CACHE_DIR=$caches/cupy
# CuPy would take the headers of a newer toolkit.
export CUDA_PATH=$folder/nvrtc LD_LIBRARY_PATH=$folder/nvrtc${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
"$shimcheck" run -- "$folder/env/bin/python" -B "$here/cupy_check.py"
