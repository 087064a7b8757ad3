#!/usr/bin/env bash
# CTranslate2 4.4.0 from PyPI, which wants cuDNN 8 and cuBLAS 12, transcribes with whisper-tiny.
# It needs Python 3.8 to 3.12, and espeak-ng to speak the test sentence.
# shellcheck source=tests/applications/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

install() {
  python3 -m pip install --quiet --target "$folder/packages" ctranslate2==4.4.0 'numpy<2'
  # Only for converting the model and the sound.
  conda_environment "$folder/tools" python=3.11 pip 'pytorch=*=cpu*' 'numpy<2'
  "$folder/tools/bin/pip" install --quiet ctranslate2==4.4.0 transformers==4.44.2 'numpy<2'
  espeak-ng -s 130 -w "$folder/speech.wav" "The quick brown fox jumps over the lazy dog."
  "$folder/tools/bin/python" -B "$here/whisper_convert.py" "$folder"
  rm -r "$folder/tools"
}
install_once

PYTHONPATH=$folder/packages "$shimcheck" run -- python3 -B "$here/whisper_check.py" "$folder"
