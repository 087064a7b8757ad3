#!/usr/bin/env bash
# In a fresh Debian root, trains the example from the tarball, the .deb and the .rpm, and runs the
# README's two commands in a clone of this checkout. Run it as root, after packaging/release.sh.
# Usage: bare_root.sh NEW_FOLDER
# shellcheck source=packaging/common.sh
root=$(realpath "${1:?give a folder for the new root}")
source "$(dirname "$(realpath "$0")")/../../packaging/common.sh"
require_packages debootstrap:debootstrap git:git rpm:rpm

[ -e "$root/etc/debian_version" ] || debootstrap --variant=minbase bookworm "$root" >/dev/null
cp /etc/resolv.conf /etc/hosts "$root/etc"
mkdir "$root/trial"
cp -r build/release/cudnn-shim* build/release/build/tests/{fake-driver,stand-in} \
  build/release/build/examples/train_network/{train_network,digits.csv} "$root/trial"

# The mounts end with the namespace.
inside() {
  # shellcheck disable=SC2016
  unshare --mount sh -c 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" &&
    exec chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root bash -eo pipefail -c "$1"' "$root" "$1"
}

train_with() {
  echo -n "$1: "
  inside "LD_LIBRARY_PATH=/trial/fake-driver $2 run --backend /trial/stand-in -- /trial/train_network | tail -n 1"
}

expect_example_unaffected() {
  inside 'ldconfig && ! ldconfig -p | grep cudnn && ldd /trial/train_network | grep "libcudnn.so.4 => not found"' >/dev/null
}

tar -C "$root/opt" -xf "$root"/trial/*.tar.xz
mv "$root"/opt/cudnn-shim-* "$root/opt/moved here"
train_with tarball "'/opt/moved here/bin/shimcheck'"

inside 'dpkg --install /trial/*.deb' >/dev/null
expect_example_unaffected
train_with .deb shimcheck
inside 'dpkg --purge cudnn-shim && ! test -e /usr/lib/cudnn-shim' >/dev/null

# Debian's database of RPMs is empty, so it knows of no glibc.
rpm --root "$root" --install --nodeps "$root"/trial/*.rpm
expect_example_unaffected
train_with .rpm shimcheck
rpm --root "$root" --erase cudnn-shim

git clone --quiet "file://$PWD" "$root/clone"
inside '/clone/packaging/demo.sh | tail -n 1 && /clone/packaging/test.sh | grep "tests passed"'
inside 'cmake --install /clone/build --prefix /opt/built >/dev/null && rm -r /clone'
train_with "A clone's installation" /opt/built/bin/shimcheck
