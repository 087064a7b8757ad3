#!/usr/bin/env bash
# Runs one generation's conformance cases through a build's shim.
# Usage: through_shim.sh BUILD_FOLDER GENERATION [--no-gpu]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
if [[ $# != 2 && ($# != 3 || $3 != --no-gpu) ]]; then
  echo "Usage: $0 BUILD_FOLDER GENERATION [--no-gpu]" >&2
  exit 2
fi
build=$(realpath "$1")
generation=$2
shift 2

# Where CI is set, what could have been installed is a failure.
missing() {
  echo "This needs $1"
  [ -n "${CI:-}" ] && exit 1 || exit 77
}

# The expectations hold for the default settings, so the user's own must not count.
unset "${!CUDNN_SHIM_@}"
[ -z "${TEST_KERNELS:-}" ] || export CUDNN_SHIM_KERNELS=$TEST_KERNELS
[ -z "${TEST_FAST:-}" ] || export CUDNN_SHIM_FAST=$TEST_FAST
# The expectations are those of that release, and the client brings no cuDNN that would say so.
[ "$generation" != 7 ] || export CUDNN_SHIM_REPORT_VERSION=7.6.5
export XDG_CONFIG_HOME=$here/no-settings PYTHONDONTWRITEBYTECODE=1

if [ $# = 1 ]; then
  backend=$build/real-cudnn/9.19.0
  [ -e "$backend/.complete" ] || missing "real cuDNN 9.19.0: run packaging/install-real-cudnn.sh"
else
  backend=${TEST_BACKEND:-}
  status=0
  gpus=$("$build/bin/shimcheck" gpus) || status=$?
  # Any other status is a broken shimcheck, which must not pass for a missing GPU.
  if [ $status = 1 ]; then
    echo "This needs a GPU. ${gpus%%$'\n'*}"
    exit 77
  fi
fi

python=$build/venv/bin/python
[ -x "$python" ] || python=python3
"$python" -c 'import sys, numpy; sys.exit(sys.version_info < (3, 10))' 2>/dev/null ||
  missing "Python 3.10 or later with numpy, as $build/venv/bin/python or python3"

exec "$build/bin/shimcheck" run ${backend:+--backend "$backend"} -- \
  "$python" "$here/run.py" --generation "$generation" "$@"
