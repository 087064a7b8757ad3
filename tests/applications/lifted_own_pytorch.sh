#!/usr/bin/env bash
# With a PyTorch for CUDA 13 that fits the GPU, and torchvision: an extension for sm_75 alone, and
# then a copy of that PyTorch whose kernels are all lifted from sm_86. Installing needs nvcc 13.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
torch=$(python3 -c 'import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])')

install() {
  nvcc -std=c++17 -w -gencode arch=compute_75,code=sm_75 -shared -Xcompiler -fPIC -cudart shared \
    -I "$torch/include" "$here/lifted_extension.cu" -L "$torch/lib" -lc10 -lc10_cuda -ltorch_cpu \
    -o "$folder/extension.so"
}
install_once

"$shimcheck" run -- python3 -B "$here/lifted_check.py" extension "$folder/extension.so"

copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
ln -s "$(dirname "$torch")/nvidia" "$copy"
cp -r "$torch" "$copy"
python3 "$here/hide_code.py" "$copy/torch/lib/libtorch_cuda.so" 86
# PyTorch would choose the size by the capability, and cuBLAS its algorithms by the size.
export CUBLAS_WORKSPACE_CONFIG=:4096:8
native=$(python3 -B "$here/lifted_check.py" speed)
lifted=$(PYTHONPATH=$copy "$shimcheck" run -- python3 -B "$here/lifted_check.py" speed)
printf 'Native:\n%s\nLifted:\n%s\n' "$native" "$lifted"
[ "$(cut -d, -f2 <<<"$native")" = "$(cut -d, -f2 <<<"$lifted")" ]
echo passed
