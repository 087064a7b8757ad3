#!/usr/bin/env bash
# PyTorch 1.13.1 builds an extension with Debian 11's nvcc 11.2, which does not know a Hopper. It does
# so for the capability that it is shown, and then as users ask for their own GPU.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/python" python=3.7 pip ninja
  "$folder/python/bin/pip" install --quiet numpy torch==1.13.1
  conda_environment "$folder/gcc" gxx_linux-64=9 sysroot_linux-64=2.17
  for package in main/c/cub/libcub-dev_1.11.0-1_all main/libt/libthrust/libthrust-dev_1.11.0-1_all \
    non-free/n/nvidia-cuda-toolkit/{libcudart11.0_11.2.152~,nvidia-cuda-{toolkit,dev}_}11.2.2-3+deb11u3_amd64; do
    curl -fsS -o "$folder/package.deb" "http://deb.debian.org/debian/pool/$package.deb"
    dpkg -x "$folder/package.deb" "$folder/debian"
  done
  # Debian spreads it over the system, and PyTorch wants NVIDIA's layout.
  local usr=$folder/debian/usr cuda=$folder/cuda
  mkdir -p "$cuda"/{bin,lib64,nvvm/bin}
  cp -a "$usr"/lib/nvidia-cuda-toolkit/bin/{crt,nvcc} "$usr"/bin/{cudafe++,fatbinary,nvlink,ptxas} "$cuda/bin"
  cp -a "$usr/lib/nvidia-cuda-toolkit/bin/cicc" "$cuda/nvvm/bin"
  cp -a "$usr/lib/nvidia-cuda-toolkit/libdevice" "$cuda/nvvm"
  cp -a "$usr/include" "$cuda"
  cp -a "$usr"/lib/x86_64-linux-gnu/libcudart.so* "$cuda/lib64"
  cat >"$cuda/bin/nvcc.profile" <<'END'
NVVMIR_LIBRARY_DIR = $(_HERE_)/../nvvm/libdevice
PATH += $(_HERE_)/../nvvm/bin:$(_HERE_):
INCLUDES += "-I$(_HERE_)/../include"
END
  rm -r "$folder"/{debian,package.deb}
}
install_once

built=$(mktemp -d)
trap 'rm -r "$built"' EXIT
unset TORCH_CUDA_ARCH_LIST
export CUDA_HOME=$folder/cuda PATH=$folder/python/bin:/usr/bin:/bin
export CC=$folder/gcc/bin/x86_64-conda-linux-gnu-gcc CXX=$folder/gcc/bin/x86_64-conda-linux-gnu-g++
"$shimcheck" fetch --yes "$folder/python"
check() {
  TORCH_EXTENSIONS_DIR=$built/$# "$shimcheck" run -- python -B "$here/old_nvcc_check.py" \
    "$here/lifted_extension.cu" "$@"
}
check &
check -gencode=arch=compute_90,code=sm_90
wait $!
