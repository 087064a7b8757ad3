#!/usr/bin/env bash
# tensorflow-gpu 1.3.0 in a root folder with glibc 2.17 and no file of ours, under bubblewrap.
# SHIMCHECK must name a portable build. The second run finds the first one's compiled kernels.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"
root=$folder/root

install() {
  conda_environment "$folder/system" --no-deps sysroot_linux-64=2.17
  mkdir -p "$root"/{dev,etc,mnt,proc,sys,tmp,work}
  cp -aL "$folder"/system/x86_64-conda-linux-gnu/sysroot/lib64 "$root"
  conda_environment "$root/opt/python" --always-copy python=3.6 pip
  cp -L "$root"/opt/python/lib/lib{gcc_s.so.1,gomp.so.1,stdc++.so.6,z.so.1} "$root/lib64"
  "$root/opt/python/bin/pip" install --quiet tensorflow-gpu==1.3.0
  cp "$here/tensorflow_check.py" "$here/../../examples/train_network/digits.csv" "$root/work"
}
install_once

# An engine's --gpus brings the host's driver along.
driver=()
for file in $(PATH=$PATH:/sbin ldconfig -p | awk '/libcuda\.so\.1|libnvidia-(ptxjit|nvvm|gpucomp).*x86-64/ { print $NF }'); do
  driver+=(--ro-bind "$file" "/tmp/driver/${file##*/}")
done
state() { find "$root" -printf '%p %s %T@\n' | sort | sha256sum; }

before=$(state)
"$shimcheck" fetch --yes "$root"
for flag in "" --train-only; do
  time "$shimcheck" run -- bwrap --ro-bind "$root" / --dev-bind /dev /dev --proc /proc --ro-bind /sys /sys \
    --tmpfs /tmp "${driver[@]}" --setenv LD_LIBRARY_PATH /tmp/driver \
    /opt/python/bin/python -B /work/tensorflow_check.py /work/digits.csv $flag
done
[ "$(state)" = "$before" ]
