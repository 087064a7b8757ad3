#!/usr/bin/env bash
# Fuzzes each file reader with libFuzzer, under ASan and UBSan. Usage: run.sh [SECONDS_EACH]
# The corpus and any failing input stay in build/fuzz.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/../../packaging/common.sh"
seconds=${1:-5}
out=$PWD/build/fuzz
readers=(elf fat-binary manifest record loader-cache settings ptx zip cubin listing)

require_packages clang:clang++ binutils:objcopy
[ -e "$(clang++ -print-runtime-dir)/libclang_rt.fuzzer-x86_64.a" ] || install_packages libclang-rt-dev
# CI has built these, and is testing them meanwhile.
if [ -z "${CI:-}" ]; then
  configure
  build shimcheck fakes hosts
fi
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
for reader in "${readers[@]}"; do mkdir -p "$out/$reader"; done

# As two units, which spares compiling the standard library's headers for each file.
printf '#include "%s"\n' support/*.cpp \
  symbols/{catalogue,library_file,quirks,version,*/library}.cpp build/generated/libraries.cpp code/{cubin,module,walker,ptx/*}.cpp \
  lift/{,*/}*.cpp tests/lift/written_kernel.cpp >"$scratch/support.cpp"
printf '#include "%s"\n' capability/{elf/*,search/{installation,library_search,process,python_package}}.cpp \
  capability/{gpu/masking,startup/{mentions,static_copies}}.cpp symbols/{accessories,table}.cpp \
  build/generated/{tables,*/table}.cpp shimcheck/{bundle/{content,earlier_releases,elf_tables,linking,manifest,unlinking},scan/{binary,zip}}.cpp \
  tests/fuzz/readers.cpp >"$scratch/readers.cpp"
# Optimizing takes longer than a short run does.
compile=(clang++ -std=c++20 -I"$PWD" -Ibuild "-O$((seconds > 10))" -gline-tables-only "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all)
"${compile[@]}" -c "$scratch/support.cpp" -o "$scratch/support.o" &
"${compile[@]}" -c "$scratch/readers.cpp" -o "$scratch/readers.o"
wait $!
"${compile[@]}" "$scratch"/*.o -lz -o "$out/readers"

# The first inputs are what the tests' own build and shimcheck make.
cp build/tests/hosts/{libsm90_kernels.so,libold_plugin.so,libstatic_lazy.so,linked_host} build/tests/fake-cudnn9/libcudnn_heuristic.so.9 "$out/elf"
objcopy -O binary --only-section=.nv_fatbin build/tests/hosts/libsm90_kernels.so "$out/fat-binary/seed"
zip -qj "$out/zip/seed.zip" build/tests/hosts/libsm90_kernels.so
mkdir -p "$scratch/app/bin"
cp build/tests/hosts/linked_host "$scratch/app/bin"
cp -r build/tests/fake-cudnn7 "$scratch/app"
/sbin/ldconfig -X -C "$scratch/cache" -f /dev/null "$scratch/app/fake-cudnn7"
head -c 4096 "$scratch/cache" >"$out/loader-cache/seed"
build/bin/shimcheck bundle --gpu 7.0 --math tf32 --generation 7 "$scratch/app" >/dev/null
cp "$scratch/app/.cudnn-shim/manifest.json" "$out/manifest"
cp "$scratch/app/fake-cudnn7/cudnn-shim.toml" "$out/settings"
printf '[program."mat*"]\nreport_cc = 5.2\nfast = true\n' >>"$out/settings/cudnn-shim.toml"
FUZZ_READER=record FUZZ_SCRATCH=$scratch "$out/readers" "$out/settings/cudnn-shim.toml" 2>/dev/null
cp "$scratch/record-seed" "$out/record"
cat >"$out/ptx/seed" <<'PTX'
.version 6.0
.target sm_52
.extern .func (.param .b32 r) g();
.func f() { ret; } // a comment
.global .align 8 .u64 table[2] = {0, f};
.visible .global .f32 v = 0f3F800000;
.const .b8 c[2] = {1, -2};
.entry a(.param .u64 p) { mov.u64 %r, table; s: .callprototype _ (); call %r, (), s; }
.entry b() .maxntid 1, 1, 1 { @%p ld.global.f32 %f, [v+0]; ld.const.u8 %c, [c]; call (r), g; }
PTX
cp tests/lift/seed.sass "$out/listing"
FUZZ_READER=listing FUZZ_SCRATCH=$scratch "$out/readers" tests/lift/seed.sass 2>/dev/null
cp "$scratch/cubin-seed" "$out/cubin"

fuzz() {
  mkdir "$scratch/$1"
  FUZZ_READER=$1 FUZZ_SCRATCH=$scratch/$1 "$out/readers" -max_total_time="$seconds" -timeout=10 \
    -malloc_limit_mb=512 -artifact_prefix="$out/$1-" "$out/$1" 2>"$out/$1.log" || {
    grep -v "^#[0-9]" "$out/$1.log" | tail -n 40 >&2
    return 1
  }
  echo "Fuzzing the $1 reader: $(tail -n 1 "$out/$1.log")"
}
export -f fuzz
export scratch out seconds
printf '%s\n' "${readers[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$@"' bash
