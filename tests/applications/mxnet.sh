#!/usr/bin/env bash
# PyPI's mxnet-cu80 0.11.0, whose static cuDNN is not exported, and mxnet-cu112 1.9.1, which has no PTX
# and links NVTX. No old CUDA is installed.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

wheels=(mxnet-cu80==0.11.0 mxnet-cu112==1.9.1)

install() {
  for wheel in "${wheels[@]}"; do
    conda_environment "$folder/${wheel%==*}" python=3.6 pip
    "$folder/${wheel%==*}/bin/pip" install --quiet "$wheel"
  done
}
install_once

# cuDNN 8 allows TF32 unless it is told otherwise, and the check wants all the digits.
export NVIDIA_TF32_OVERRIDE=0
for wheel in "${wheels[@]}"; do
  "$shimcheck" fetch --yes "$folder/${wheel%==*}"
  "$shimcheck" run -- "$folder/${wheel%==*}/bin/python" -B "$here/mxnet_check.py" \
    "$here/../../examples/train_network/digits.csv"
done
