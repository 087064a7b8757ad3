#!/usr/bin/env bash
# PyPI's TensorFlow 1.15.5 and 2.3.4 with XLA, and only the compiler that `fetch` installs.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

releases=(1.15.5 2.3.4)

install() {
  for release in "${releases[@]}"; do
    conda_environment "$folder/$release" python=3.7 pip
    "$folder/$release/bin/pip" install --quiet "tensorflow-gpu==$release" 'protobuf<3.21'
  done
}
install_once

for release in "${releases[@]}"; do
  echo "TensorFlow $release"
  "$shimcheck" fetch --yes --ptxas
  "$shimcheck" fetch --yes "$folder/$release"
  PATH=/usr/bin:/bin "$shimcheck" run -- "$folder/$release/bin/python" -B "$here/xla_check.py"
done
