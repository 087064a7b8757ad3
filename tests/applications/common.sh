# Sourced by the scripts here. Each takes a FOLDER, installs its program there unless that is done,
# and runs it through the shim. With --install it stops after installing, which needs no GPU.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
shimcheck=${SHIMCHECK:-$here/../../build/bin/shimcheck}
folder=$(realpath -m "${1:?usage: $0 FOLDER [--install]}")
only_install=${2:-}

conda_environment() {
  micromamba create --quiet --yes --channel conda-forge --prefix "$@"
}

# Calls the script's own install function.
install_once() {
  if [ ! -e "$folder/.installed" ]; then
    mkdir -p "$folder"
    install
    touch "$folder/.installed"
  fi
  [ -z "$only_install" ] || exit 0
}
