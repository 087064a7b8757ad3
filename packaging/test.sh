#!/usr/bin/env bash
# Builds everything and runs the tests. Arguments go to ctest.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

configure
build all
status=0
run_ctest "$@" --no-tests=error || status=$?

# Each skipped test says what it needs.
sed -n 's/.*needs /needs /p' build/Testing/Temporary/LastTest.log |
  sed -nE 's/.*install-real-cudnn.*/NVIDIA'\''s libraries: run packaging\/install-real-cudnn.sh/p; t
    s/^needs (a GPU|root|numpy|PyTorch|pip|patchelf|setfacl|a private mount|the Docker client).*/\1/p' |
  sort | uniq -c | sort -rn | sed -E 's/^ *([0-9]+) /Skipped \1, for want of /'
exit "$status"
