#!/usr/bin/env bash
# PyPI's mxnet-cu80 0.11.0, whose static cuDNN is not exported, with no CUDA 8 installed.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/env" python=3.6 pip
  "$folder/env/bin/pip" install --quiet mxnet-cu80==0.11.0
}
install_once

"$shimcheck" fetch --yes "$folder/env"
"$shimcheck" run -- "$folder/env/bin/python" -B \
  "$here/mxnet_check.py" "$here/../../examples/train_network/digits.csv"
