#!/usr/bin/env bash
# Lifts all kernels of real frameworks, and gives a sample of them to ptxas. It needs ptxas 12.8
# or later on the PATH, `shimcheck fetch --decoder`, 8 GB of disk, and no GPU.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
wheels=(torch==1.7.1 torch==1.12.1 torch==1.13.1 paddlepaddle-gpu==2.4.2 mxnet-cu112==1.9.1)

install() {
  for wheel in "${wheels[@]}"; do
    python3 -m pip install --quiet --no-deps --python-version 3.8 --only-binary=:all: \
      --target "$folder/$wheel" "$wheel"
  done
}
install_once

samples=$(mktemp -d)
trap 'rm -r "$samples"' EXIT
for wheel in "${wheels[@]}"; do
  SECONDS=0
  report=$("$shimcheck" lift "$folder/$wheel" --gpu 9.0) || [ $? = 1 ]
  read -r lifted _ tried _ < <(grep ' kernels lift' <<<"$report")
  echo "$wheel: $lifted of $tried in $SECONDS s"
  grep ' refused for ' <<<"$report" || true
  ((tried > 0 && 1000 * lifted >= 995 * tried))
  "$shimcheck" lift "$folder/$wheel" --gpu 9.0 --sample 505 --write "$samples/$wheel" >/dev/null ||
    [ $? = 1 ]
done

compile() {
  TIMEFORMAT=%R
  time ptxas -arch="$1" "$2" -o /dev/null
}
export -f compile
for target in sm_90 sm_120; do
  find "$samples" -name '*.ptx' -print0 |
    xargs -0 -n 1 -P "$(nproc)" bash -c 'compile "$@"' bash "$target" 2>"$samples/times" ||
    { grep -v '^[0-9.]*$' "$samples/times" && exit 1; }
  sort -n "$samples/times" | awk -v target="$target" '/^[0-9.]+$/ { time[++n] = $1 } END {
    print target ": " n " compiled; median " time[int(n / 2)] " s, longest " time[n] " s" }'
done
