#!/usr/bin/env bash
# PyPI's Paddle 2.4.2 has no code from capability 8.0 on. By itself it prints zeros there.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  conda_environment "$folder/env" python=3.7 pip
  "$folder/env/bin/pip" install --quiet --prefer-binary paddlepaddle-gpu==2.4.2
}
install_once

ulimit -c 0
sum='import paddle; a = paddle.to_tensor([1.0]); print("the sum is", (a + a).numpy())'
if said=$("$shimcheck" run -- "$folder/env/bin/python" -B -c "$sum" 2>&1) ||
  [[ $said != *"AddFunctor"*"has no code for this GPU"* ]]; then
  printf '%s\nFAILED: it was not stopped at its kernel\n' "$said"
  exit 1
fi
echo passed
