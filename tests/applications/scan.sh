#!/usr/bin/env bash
# Holds `shimcheck scan` to what is known of real frameworks. It needs no GPU, and 20 GB of disk.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  export CONDA_OVERRIDE_CUDA=12.4
  conda_environment "$folder/cupy" cupy=8.2.0=py37h3b37ca7_0
  conda_environment "$folder/pytorch" pytorch=1.7.1=cuda102py37h4d98c68_1
  conda_environment "$folder/tensorflow" tensorflow-base=2.6.2=cuda110py39h405f49e_1
  conda_environment "$folder/jaxlib" jaxlib=0.4.25=cuda120py310h3e99930_200
  python3 -m pip install --quiet --no-deps --python-version 3.8 --only-binary=:all: \
    --target "$folder/wheel" torch==1.7.1
  conda_environment "$folder/theano" --no-deps python=3.8 theano=1.0.5 pygpu libgpuarray \
    cudatoolkit=10.2 cudnn=7.6.5
  for wheel in paddlepaddle-gpu==2.4.2 mxnet-cu112==1.9.1 onnxruntime-gpu==1.16.3; do
    python3 -m pip install --quiet --no-deps --python-version 3.8 --only-binary=:all: \
      --target "$folder/${wheel%%-*}/site-packages" "$wheel"
  done
}
install_once

# Takes the environment, the GPU, and texts that the report must hold.
expect() {
  local report text driver=13.0
  [ "$2" != 6.1 ] || driver=12.2
  report=$("$shimcheck" scan "$folder/$1" --gpu "$2" --driver "$driver") || true
  echo "$1 on $2: $(grep ^Verdict <<<"$report")"
  for text in "${@:3}"; do
    [[ $report == *$text* ]] || {
      printf '%s\nFAILED: the report lacks "%s"\n' "$report" "$text"
      exit 1
    }
  done
}

expect cupy 6.1 'Verdict: works'
expect cupy 9.0 'Verdict: needs-shim' 'cuDNN 7 is linked*RPATH' 'cuBLAS 10 is linked' \
  'thrust*only PTX' 'NVRTC 10.1*too old'
expect pytorch 7.5 'Verdict: works' 'libtorch_cuda.so has machine code'
expect pytorch 9.0 'Verdict: needs-shim' 'cuDNN 7 is linked*RPATH' 'libtorch_cuda.so has only PTX'
expect tensorflow 8.0 'Verdict: works' 'cuDNN 8 is opened at run time'
expect tensorflow 9.0 'Verdict: needs-shim' 'its own cuBLAS 11*will not work' 'only PTX'
expect jaxlib 9.0 'Verdict: works' 'cuDNN 8 is opened at run time' 'cuBLAS 12 is opened'
expect jaxlib 12.0 'Verdict: needs-shim' 'its own cuDNN 8.9*will not work'
expect wheel 7.5 'Verdict: works' 'cuDNN 7.6.5 linked statically, which fits'
expect wheel 9.0 'Verdict: cannot-help' 'no code of its own*2.0.0+cu118'
expect paddlepaddle 6.1 'Verdict: needs-shim' 'cuDNN 7 is opened' 'libpaddle.so has machine code'
expect theano 6.1 'Verdict: works' 'its cuDNN 7 needs no shim' 'its cuBLAS 10 needs no shim'
for gpu in 8.6 9.0 12.0; do
  expect paddlepaddle "$gpu" 'Verdict: cannot-help' '495 of the 496 modules'
  expect theano "$gpu" 'Verdict: needs-shim' 'its own cuDNN 7.6.5*will not work' 'NVRTC 10.2*too old'
done
for gpu in 6.1 8.6; do
  expect mxnet "$gpu" 'Verdict: needs-shim' 'libmxnet.so has machine code' 'nvidia-nvtx-cu11'
  expect onnxruntime "$gpu" 'Verdict: needs-shim' 'cuda.so has machine code' 'will fail: *tensorrt'
done
for gpu in 9.0 12.0; do
  expect mxnet "$gpu" 'Verdict: cannot-help' 'libmxnet.so has no code'
  expect onnxruntime "$gpu" 'Verdict: needs-shim' 'only PTX*122 of 122' ' warm '
done
echo passed
