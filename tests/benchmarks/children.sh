#!/usr/bin/env bash
# What `shimcheck run` adds to the start of a child. Usage: children.sh [SHIMCHECK]
set -euo pipefail
shimcheck=${1:-$(dirname "$(realpath "$0")")/../../build/bin/shimcheck}

# The microseconds for each child, as the parent itself sees them.
# shellcheck disable=SC2016
loop='start=${EPOCHREALTIME/[.,]}; for ((i = 0; i < 200; ++i)); do "$@" >/dev/null; done
  echo $(((${EPOCHREALTIME/[.,]} - start) / 200))'

# Prints the median of the ratios.
compare() {
  for _ in {1..15}; do
    echo "$(bash -c "$loop" - "$@") $("$shimcheck" run -- bash -c "$loop" - "$@")"
  done | awk -v name="$*" '{ printf "%.2f times as long for %s: %d us, against %d us\n", $2 / $1, name, $2, $1 }' |
    sort -n | sed -n 8p
}
compare /bin/true
compare perl -e 1
compare git --version
