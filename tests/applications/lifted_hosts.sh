#!/usr/bin/env bash
# A program with machine code for sm_75 alone, under each runtime, shared or static, and one that
# loads such code itself. The first is also built with PTX, to be compiled on first use.
# It needs a GPU from capability 8.0 on, `shimcheck fetch --decoder`, and
# for installing nvcc 13 on the PATH. The same program for sm_90 shows what is right on a Hopper.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

# build NAME NVCC RUNTIME: the runtime is a file, or else static. The name may ask for linked code.
build() {
  local into=$folder/hosts/$1 link=(-cudart static)
  mkdir -p "$into"
  if [ -n "${3:-}" ]; then
    cp "$3" "$into/$(objdump -p "$3" | awk '$1 == "SONAME" { print $2 }')"
    link=(-cudart none -Xlinker "$3" -Xlinker -rpath -Xlinker "\$ORIGIN")
  fi
  local flags=(-std=c++17 -w -ccbin g++ "$here/lifted_host.cu" -ldl -lpthread "${link[@]}")
  [[ $1 != linked-* ]] || flags+=(-rdc=true)
  for code in sm_75 sm_90 ptx; do
    local target=(-gencode "arch=compute_75,code=$code")
    [ "$code" != ptx ] || target=(-arch=sm_75 -DLARGE -Xfatbin -compress=false)
    "$2" "${flags[@]}" "${target[@]}" -o "$into/$code"
    "$2" "${flags[@]}" "${target[@]}" -DPLUGIN -shared -Xcompiler -fPIC,-fno-gnu-unique \
      -o "$into/$code.so"
  done
}

install() {
  conda_environment "$folder/12.0" cuda-{nvcc-tools,nvcc-impl,cudart-static,cudart-dev}=12.0
  local old=$folder/12.0/bin/nvcc release
  for release in 10.2.89:cudatoolkit 11.1.1:cudatoolkit 11.3.1:cudatoolkit 11.8.0:cudatoolkit \
    12.9:cuda-cudart 13.0:cuda-cudart; do
    conda_environment "$folder/runtime" --no-deps "${release#*:}=${release%:*}"
    build "${release%:*}" "$([[ $release == 13* ]] && echo nvcc || echo "$old")" \
      "$(find "$folder/runtime" -type f -name 'libcudart.so.*')"
    rm -r "$folder/runtime"
  done
  build static-12.0 "$old"
  build static-13 nvcc
  build linked-13 nvcc
  cat >"$folder/add.cu" <<<'__device__ int total = 3;
    extern "C" __global__ void add(int value) { atomicAdd(&total, value); }'
  for kind in cubin fatbin; do
    nvcc -gencode arch=compute_75,code=sm_75 "-$kind" "$folder/add.cu" -o "$folder/hosts/add.$kind"
  done
  nvcc -cudart none "$here/lifted_driver_host.cpp" -lcuda -o "$folder/hosts/driver_host"
}
install_once

ulimit -c 0
check() {
  local host=$1 said
  for loading in LAZY EAGER; do
    for code in sm_75 ptx; do
      [[ $host$code != *linked*ptx ]] || continue
      said=$(CUDA_MODULE_LOADING=$loading PLUGIN=$host/$code.so timeout 90 "$shimcheck" run \
        --log debug -- "$host/$code" 2>&1) && [[ $said == *"loaded "*captured* ]] ||
        echo "FAILED: $host$code, $loading: $(grep -v ': \(debug\|info\):' <<<"$said")"
    done
  done
  said=$("$shimcheck" run -- "$host/sm_75" refused 2>&1) || true
  [[ $said == *recursive*"cannot be lifted"* && $said != *"went on"* ]] ||
    echo "FAILED: $host was not stopped: $said"
}
failures=$(
  for host in "$folder"/hosts/*/; do check "$host" & done
  for code in "$folder"/hosts/add.*; do
    "$shimcheck" run -- "$folder/hosts/driver_host" "$code" 2>&1 || echo "FAILED: $code"
  done
  wait
)
for host in "$folder"/hosts/{10.2.89,11.8.0,12.9,13.0}; do
  echo "Runtime ${host##*/}: $("$shimcheck" run -- "$host/sm_90" "$host"/sm_{90,75}.so)"
done
echo "${failures:-passed}"
[ -z "$failures" ]
