#!/usr/bin/env bash
# Wheels from PyPI that have no code for a Hopper, each against its own results on the CPU.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  local name
  for wheels in torch==1.7.1 torch==1.12.1 "torch==1.13.1 torchvision==0.14.1" paddlepaddle-gpu==2.4.2; do
    name=${wheels%% *}
    conda_environment "$folder/${name##*=}" python=3.7 pip
    # shellcheck disable=SC2086
    "$folder/${name##*=}/bin/pip" install --quiet --prefer-binary numpy pyyaml $wheels
  done
}
install_once

# check RELEASE SCRIPT ARGUMENTS
check() { "$shimcheck" run -- "$folder/$1/bin/python" -B "$here/$2" "${@:3}"; }

for release in 1.7.1 1.12.1 1.13.1 2.4.2; do "$shimcheck" fetch --yes "$folder/$release"; done
for release in 1.7.1 1.12.1 1.13.1; do
  for subject in start start train; do check "$release" lifted_check.py "$subject"; done
done
check 1.13.1 lifted_check.py vision
check 2.4.2 paddle_check.py
# A worker that has lost its context is followed by another. docs/lifting.md accounts for the rest.
claims=$(mktemp -d)
trap 'rm -r "$claims"' EXIT
for ((worker = 0; worker < $(nproc); ++worker)); do
  for _ in 1 2 3 4 5; do
    check 1.13.1 lifted_check.py operations "$claims" && break
  done >"$folder/operations.$worker" &
done
wait
grep -hv ': agrees$' "$folder"/operations.* | sort -n
echo "$(cat "$folder"/operations.* | grep -c ': agrees$') operations agree"
