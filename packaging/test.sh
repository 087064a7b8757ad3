#!/usr/bin/env bash
# Builds everything and runs the tests. Arguments go to ctest.
# shellcheck source=packaging/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

configure
build all
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
