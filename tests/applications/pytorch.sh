#!/usr/bin/env bash
# PyPI's torch 1.5.1, 1.4.0 and 1.2.0, which link NVIDIA's libraries, MAGMA and NCCL statically.
# Each runs twice, first with an empty cache of compiled kernels.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

releases=(1.5.1 1.4.0 1.2.0)

install() {
  for release in "${releases[@]}"; do
    conda_environment "$folder/$release" python=3.7 pip
    "$folder/$release/bin/pip" install --quiet numpy "torch==$release"
  done
}
install_once

caches=$(mktemp -d)
trap 'rm -r "$caches"' EXIT
for release in "${releases[@]}"; do
  echo "PyTorch $release"
  for flag in "" --train-only; do
    CUDA_CACHE_PATH=$caches/$release "$shimcheck" run -- "$folder/$release/bin/python" -B \
      "$here/pytorch_check.py" "$here/../../examples/train_network/digits.csv" $flag
  done
done
