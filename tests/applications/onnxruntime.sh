#!/usr/bin/env bash
# onnxruntime 1.16 has only PTX for a Hopper, and a runtime that compiles whole modules.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/env" python=3.8 pip
  "$folder/env/bin/pip" install --quiet onnxruntime-gpu==1.16.3 onnx
}
install_once

"$shimcheck" fetch --yes "$folder/env"
CUDA_CACHE_PATH=$(mktemp -d)
export CUDA_CACHE_PATH
trap 'rm -r "$CUDA_CACHE_PATH"' EXIT
for _ in empty full; do "$shimcheck" run -- "$folder/env/bin/python" -B "$here/onnxruntime_check.py"; done
