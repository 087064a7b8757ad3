#!/usr/bin/env bash
# gate.sh BUILD [SECONDS KERNELS]: the gate on real kernels. It records PyTorch and CuPy for so long,
# compares so many of their kernels, and times the common ones. It needs a Hopper GPU, the two for
# CUDA 13 with torchvision, and 30 GB of disk. TEST_LIFT_KEEP names a folder for the reports.
# Given the same folder again, it goes on with other kernels.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
seconds=${2:-30}
kernels=${3:-300}
nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -qx 9.0 ||
  { echo "needs a GPU: a Hopper" && exit 77; }
packages=$(python3 -c 'import importlib.util as u
for name in "torch", "torchvision", "cupy": print(u.find_spec(name).submodule_search_locations[0])') ||
  { echo "needs PyTorch, torchvision and CuPy" && exit 77; }
mapfile -t packages <<<"$packages"
files=("${packages[0]}"/lib/libtorch_cuda{,_linalg}.so "${packages[1]}/_C.so"
  "${packages[2]}"/cuda/{cub,thrust}.*.so)
[ ! -e "$build/CMakeCache.txt" ] || cmake --build "$build" --target record_launches replay_launches
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
reports=${TEST_LIFT_KEEP:-$work}
export XDG_DATA_HOME=$build/real-cudnn CUDA_CACHE_DISABLE=1 OMP_NUM_THREADS=1

# A worker that has lost its context is followed by another.
record() {
  local kind=$1 workers=$2 claims=$3 end=$((SECONDS + seconds))
  mkdir -p "$TEST_RECORD_FOLDER" "$claims"
  for ((worker = 0; worker < workers; ++worker)); do
    while ((SECONDS < end)) && ! timeout -s KILL $((end - SECONDS)) env \
      LD_PRELOAD="$build/tests/lift/librecord_launches.so" PYTORCH_NO_CUDA_MEMORY_CACHING=1 \
      CUPY_CACHE_IN_MEMORY=1 python3 "$here/workload.py" "$kind" "$claims"; do :; done &
  done >>"$reports/workload.log" 2>&1
  wait
}

# The first import from a cold disk would take up the time for recording.
python3 -c 'import cupy, torch, torchvision'
replay=$build/tests/lift/replay_launches
TEST_RECORD_FOLDER=$work/large TEST_RECORD_BYTES=$((250 << 20)) TEST_RECORD_LAUNCHES=1 \
  record large 12 "$work"
"$replay" time "$work/large" 300 "${files[@]}" </dev/null >"$reports/time.json"
echo "Timed after $SECONDS s"
(
  export TEST_RECORD_FOLDER=$work/small TEST_RECORD_BYTES=$((6 << 20)) TEST_RECORD_LAUNCHES=40
  record cupy $(($(nproc) / 4 + 1)) "$reports/claims" &
  record pytorch $(($(nproc) * 3 / 4 + 1)) "$reports/claims"
  wait
) 2>/dev/null
echo "Recorded after $SECONDS s"
touch "$reports/check.json"
python3 "$here/summary.py" --settled "$reports/check.json" >"$work/settled"
"$replay" check "$work/small" "$kernels" "${files[@]}" <"$work/settled" >>"$reports/check.json"
echo "Compared after $SECONDS s"
python3 "$here/summary.py" $((kernels * 3 / 4)) "$reports"/{check,time}.json
