#!/usr/bin/env bash
# What a masked compute capability does to a program's own kernels. It needs nvcc, and a GPU of
# compute capability 8.0 or later.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  for runtime in static shared; do
    nvcc "$here/tiled_kernel.cu" -o "$folder/old-$runtime" -cudart $runtime -arch=compute_75
    nvcc "$here/tiled_kernel.cu" -o "$folder/new-$runtime" -cudart $runtime \
      -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=compute_80
  done
}
install_once

# Takes the pattern that the program's output must match, then the program.
expect() {
  local pattern=$1 output
  shift
  output=$("$shimcheck" run --report-cc 7.5 -- "$@" 2>&1)
  echo "${*##*/}: $output"
  [[ $output =~ $pattern ]]
}

for runtime in static shared; do
  expect '^shown 7\.5 and 7, result right$' "$folder/old-$runtime"
  expect 'at least 8\.0.*result right$' "$folder/new-$runtime"
done
# What that refusal prevents.
expect 'result WRONG$' "$folder/new-static" --believe-7.5
echo passed
