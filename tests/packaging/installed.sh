#!/usr/bin/env bash
# Installs a build, moves it, and uses one of its parts.
# Usage: installed.sh BUILD_FOLDER manual|completion|module|cmake
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cmake --install "$build" --prefix "$scratch/first" >/dev/null
prefix=$scratch/moved
mv "$scratch/first" "$prefix"

expect() {
  [[ $1 == *"$2"* ]] || {
    printf 'Expected "%s" in:\n%s\n' "$2" "$1" >&2
    exit 1
  }
}

# Where CI is set, a missing program is a failure.
needs() {
  command -v "$1" >/dev/null && return
  echo "This needs $1"
  [ -n "${CI:-}" ] && exit 1 || exit 77
}

completions() {
  COMP_WORDS=("$prefix/bin/shimcheck" "$@")
  COMP_CWORD=$#
  _shimcheck "${COMP_WORDS[0]}"
  echo "<${COMPREPLY[*]}>"
}

commands=$("$prefix/bin/shimcheck" --help | sed -n '/^Subcommands:/I,/^$/s/^ \{2\}\([a-z]\+\) .*/\1/p' | sort | xargs)
expect "$commands" "explain fetch"

case $2 in
  manual)
    needs groff
    page=$(groff -ww -man -Tascii -P-cbou "$prefix/share/man/man1/shimcheck.1" 2>&1)
    [[ $page != *warning* ]]
    for command in $commands; do expect "$page" $'\n'"       $command"; done
    ;;
  completion)
    # shellcheck source=packaging/share/completion.bash
    source "$prefix/share/bash-completion/completions/shimcheck"
    expect "$(completions "")" "<$commands>"
    expect "$(completions bundle --und)" "<--undo>"
    expect "$(completions run --math t)" "<tf32>"
    expect "$(completions run -- program --ba)" "<>"
    ;;
  module)
    needs modulecmd
    path_before=${LD_LIBRARY_PATH:-}:${LD_PRELOAD:-}
    eval "$(MODULEPATH=$prefix/share/modulefiles modulecmd bash load cudnn-shim)"
    expect "$(command -v shimcheck)" "$prefix/bin/shimcheck"
    [ "${LD_LIBRARY_PATH:-}:${LD_PRELOAD:-}" = "$path_before" ]
    ;;
  cmake)
    cmake -S "$here/consumer" -G "$(sed -n 's/^CMAKE_GENERATOR:INTERNAL=//p' "$build/CMakeCache.txt")" \
      -B "$scratch/build" -DCMAKE_PREFIX_PATH="$prefix" -DTESTS_DIR="$build/tests"
    DESTDIR=$scratch/staged cmake --install "$scratch/build" --prefix /opt
    rm -r "$prefix"
    expect "$(CUDNN_SHIM_LOG=info LD_LIBRARY_PATH=$build/tests/fake-driver \
      "$scratch/staged/opt/my app/bin/linked_host" 2>&1)" "are translated for 9.10.2"
    ;;
  *) exit 2 ;;
esac
