#!/usr/bin/env bash
# Chainer 7.8 on conda-forge's CuPy 8.2, whose RPATH leads to its own cuDNN 7.6.5 and cuBLAS 10.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/env" python=3.7 'numpy<1.22' 'protobuf<3.21' fastrlock filelock six \
    setuptools typing_extensions cudatoolkit=10.1.243
  micromamba install --quiet --yes --channel conda-forge --prefix "$folder/env" --no-deps \
    cupy=8.2.0=py37h3b37ca7_0 chainer=7.8.1 cudnn=7.6.5
  # The package has no toolkit headers, and CuPy would take those of a newer toolkit.
  cp -r "$folder"/env/lib/python3.7/site-packages/cupy/core/include/cupy/_cuda/cuda-10.1/. \
    "$folder/env/include"
}
install_once

# As activating the environment does.
export CUDA_PATH=$folder/env
"$shimcheck" run -- "$folder/env/bin/python3.7" -B "$here/chainer_check.py" \
  "$here/../../examples/train_network/digits.csv"
