#!/usr/bin/env bash
# Builds the shim, prints shimcheck's verdict, and trains the example through the shim.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

shimcheck=build/bin/shimcheck
example=build/examples/train_network/train_network

# On a machine with a GPU and no cuDNN that fits it, shimcheck names the packages.
fetch_cudnn_if_needed() {
  local advice packages
  advice=$("$shimcheck" | sed -n 's/^Install one with: pip install //p') || true
  [ -n "$advice" ] || return 0
  read -ra packages <<<"$advice"
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip ca-certificates
  echo "No installed cuDNN fits this GPU. Downloading $advice into $fetched"
  # Under another name until it is whole, so that an interrupted download is never chosen.
  rm -rf "$fetched" "$fetched.partial"
  python3 -m pip install --quiet --target "$fetched.partial" "${packages[@]}"
  mv "$fetched.partial" "$fetched"
}

configure
build shimcheck train_network
fetch_cudnn_if_needed

echo
status=0
"$shimcheck" || status=$?
echo
if [ "$status" -eq 0 ]; then
  [ -d "$fetched" ] && echo "For your own programs, set CUDNN_SHIM_SEARCH=$fetched"
  exec "$shimcheck" run -- "$example"
fi
# With a GPU, training on the CPU would only hide the problem.
report=$("$shimcheck" --json 2>/dev/null) || true
[[ $report == *'"gpus": []'* ]] || exit "$status"

build fake_driver stand_in
echo "There is no usable GPU here. The example trains through the shim on a CPU stand-in for cuDNN."
LD_LIBRARY_PATH=$PWD/build/tests/fake-driver \
  exec "$shimcheck" run --backend build/tests/stand-in -- "$example"
