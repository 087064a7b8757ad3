#!/usr/bin/env bash
# PyPI's tensorflow-gpu 1.3.0, 1.12.3 and 1.15.5 with no old CUDA, and 1.15.5 beside the real CUDA 10.0.
# Each runs twice, first with an empty cache of compiled kernels.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/1.3" python=3.6 pip
  "$folder/1.3/bin/pip" install --quiet tensorflow-gpu==1.3.0
  conda_environment "$folder/1.12" python=3.6 pip
  "$folder/1.12/bin/pip" install --quiet tensorflow-gpu==1.12.3
  conda_environment "$folder/1.15" python=3.7 pip
  "$folder/1.15/bin/pip" install --quiet tensorflow-gpu==1.15.5 'protobuf<3.21'
  conda_environment "$folder/cuda10.0" --no-deps cudatoolkit=10.0
}
install_once

caches=$(mktemp -d)
trap 'rm -r "$caches"' EXIT
export TF_CPP_MIN_LOG_LEVEL=2

check() {
  export CUDA_CACHE_PATH=$caches/$RANDOM
  for flag in "" --train-only; do
    "$shimcheck" run -- "$folder/$1/bin/python" -B "$here/tensorflow_check.py" \
      "$here/../../examples/train_network/digits.csv" $flag
  done
}

echo "TensorFlow 1.3.0" && check 1.3
echo "TensorFlow 1.12.3" && check 1.12
echo "TensorFlow 1.15.5" && check 1.15
echo "TensorFlow 1.15.5 beside CUDA 10.0" && LD_LIBRARY_PATH=$folder/cuda10.0/lib check 1.15
