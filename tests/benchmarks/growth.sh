#!/usr/bin/env bash
# How the dlopen hook, scan and bundle grow with the number of modules. Usage: growth.sh [BUILD_FOLDER]
set -euo pipefail
build=$(realpath "${1:-$(dirname "$(realpath "$0")")/../../build}")
shimcheck=$build/bin/shimcheck
export LD_LIBRARY_PATH=$build/tests/fake-driver CUDNN_SHIM_BACKEND=$build/tests/fake-cudnn9
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

cc -shared -fPIC -o plain.so -xc - <<<'int operation(void) { return 1; }'
cc -w -shared -fPIC -o cuda.so -xc - -xnone "$build/tests/fake-cudnn7/libcudnn.so.7" <<<'
  __attribute__((section(".nv_fatbin"), used)) static const unsigned code[16] =
      {0xBA55ED50, 0x100001, 48, 0, 0x10002, 48, 0, 0, 0, 0, 0, 90};
  int cudnnCreate(void**); int operation(void** handle) { return cudnnCreate(handle); }'
cc -o opener -xc - -ldl <<<'#include <dlfcn.h>
  int main(int count, char** words) { while (*++words) if (!dlopen(*words, RTLD_NOW)) return 1; }'

# The least of five times, in milliseconds.
best() {
  for _ in {1..5}; do
    start=${EPOCHREALTIME/[.,]}
    "$@" >/dev/null || [ $? = 1 ]
    echo $(((${EPOCHREALTIME/[.,]} - start) / 1000))
  done | sort -n | sed -n 1p
}

mkdir -p plain app/lib app/bin
cp opener app/bin
for count in 300 1000 3000; do
  for kind in plain:plain cuda:app/lib; do
    # shellcheck disable=SC2016 # The inner shell expands them.
    seq -f "${kind#*:}/module%g.so" "$count" | xargs -n 500 sh -c 'tee "$@" <"$0" >/dev/null' "${kind%:*}.so"
  done
  alone=$(best ./opener plain/*)
  hooked=$(best "$shimcheck" run -- ./opener plain/*)
  echo "$count modules: dlopen $hooked ms, against $alone ms without the shim;" \
    "scan $(best "$shimcheck" scan app) ms; bundle --dry-run $(best "$shimcheck" bundle --dry-run app) ms"
done
