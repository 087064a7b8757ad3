#!/usr/bin/env bash
# Checks that a tarball's binaries are portable, and trains the example through them on glibc 2.17.
# Usage: check-release.sh TARBALL TOOLCHAIN BUILD_FOLDER
set -euo pipefail
checkout=$(realpath "$(dirname "$(realpath "$0")")/..")
build=$3
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
tar -C "$scratch" --strip-components=1 -xf "$1"
old_glibc=$2/x86_64-conda-linux-gnu/sysroot/lib64

# Copies of the two programs that the kernel starts with the old loader.
mkdir "$scratch/old"
cp "$scratch/bin/shimcheck" "$build"/examples/train_network/{train_network,digits.csv} "$scratch/old"
"$2/bin/patchelf" --set-interpreter "$old_glibc/ld-linux-x86-64.so.2" "$scratch"/old/{shimcheck,train_network}

fail() {
  echo "${file#"$scratch"/} $*" >&2
  exit 1
}

# The functions that each kind of file stands in for.
api_of() {
  local guard='|__gmon_start__|cudnn_shim_(check|hook_for)_[a-z]+'
  case $1 in
    */shimcheck | */libshim-core.so | */libpreload-variables.so) ;;
    */libpreload-exec.so) echo "$guard|f?exec[lvpe]+|execveat|posix_spawnp?|system|popen" ;;
    */libpreload-decoder.so) echo '|fopen' ;;
    */libpreload-open.so) echo "$guard|dlm?open" ;;
    */libshim-magma.so | */libshim-nccl.so) echo '|cudnn_shim_stand_in_for' ;;
    */libpreload-jit.so) echo "$guard|dlsym|cudaGetFuncBySymbol|cu(Module|Library|Kernel)[A-Za-z_2]+|nvrtc[A-Za-z]+" ;;
    */libpreload-mask.so) echo "$guard|dlsym|cu(da)?(Device|Get)[A-Za-z_0-9]+" ;;
    */libcudnn*) echo '|cudnn[A-Z][A-Za-z_0-9]+|dummy[A-Za-z]+Symbol|registerRuntimeCompiled' ;;
    */libnvToolsExt*) echo '|nvtx[A-Z][A-Za-z]+' ;;
    */libcudart*) echo '|(__)?cuda[A-Z][A-Za-z_0-9]+' ;;
    *) echo "|$(basename "$(dirname "$1")" | tr -d 0-9.)[A-Z][A-Za-z_0-9]+" ;;
  esac
}

readelf -d "$scratch"/lib/cudnn-shim/enter | grep -q "no dynamic section" || file=enter fail "needs a library"
mapfile -t files < <(find "$scratch/bin" "$scratch/lib" -type f ! -name enter)
for file in "${files[@]}"; do
  headers=$(readelf -dVW "$file")
  newest=$( (grep -oE 'GLIBC_[0-9.]+' <<<"$headers" && echo GLIBC_2.17) | sort -V | tail -n 1)
  [ "$newest" = GLIBC_2.17 ] || fail "needs $newest"
  [[ ! $headers =~ libstdc\+\+|libgcc_s|RPATH|RUNPATH ]] || fail "has ${BASH_REMATCH[0]}"
  ! grep -qF "$checkout" "$file" || fail "holds the path of the build"
  # A program also lists the C library's variables that it uses.
  strays=$(nm -D --defined-only "$file" | awk '$2 != "A" && $3 !~ /@GLIBC/ { print $3 }' |
    grep -vE "^(cudnn_shim_marker$(api_of "$file"))(@|$)" || true)
  [ -z "$strays" ] || fail "exports $strays"
  [[ $file == */shimcheck ]] && preload= || preload=$file
  said=$(LD_BIND_NOW=1 LD_LIBRARY_PATH=$old_glibc LD_PRELOAD=$preload "$scratch/old/shimcheck" --version 2>&1) || true
  [[ $said =~ ^shimcheck\ [0-9.]+$ ]] || fail "does not load under glibc 2.17: $said"
done
echo "${#files[@]} binaries load under glibc 2.17, with no libstdc++ and no path of the build."

LD_LIBRARY_PATH=$old_glibc:$build/tests/fake-driver \
  "$scratch/old/shimcheck" run --backend "$build/tests/stand-in" -- "$scratch/old/train_network"
