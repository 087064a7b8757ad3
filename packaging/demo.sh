#!/usr/bin/env bash
# Builds the shim, prints shimcheck's verdict, and trains the example through the shim.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

shimcheck=build/bin/shimcheck
example=build/examples/train_network/train_network

# shimcheck names packages on a machine with a GPU and no cuDNN that fits it.
fetch_cudnn_if_needed() {
  [[ $("$shimcheck" 2>/dev/null) == *"pip install"* ]] || return 0
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip ca-certificates
  "$shimcheck" fetch --yes
}

configure
build shimcheck train_network
fetch_cudnn_if_needed

echo
status=0
"$shimcheck" || status=$?
echo
[ "$status" -ne 0 ] || exec "$shimcheck" run -- "$example"
# With a GPU, training on the CPU would only hide the problem.
report=$("$shimcheck" --json 2>/dev/null) || true
[[ $report == *'"gpus": []'* ]] || exit "$status"

build fake_driver stand_in
echo "There is no usable GPU here. The example trains through the shim on a CPU stand-in for cuDNN."
LD_LIBRARY_PATH=$PWD/build/tests/fake-driver \
  exec "$shimcheck" run --backend build/tests/stand-in -- "$example"
