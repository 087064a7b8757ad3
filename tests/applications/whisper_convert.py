"""Writes whisper-tiny in CTranslate2's format, and the spectrogram of speech.wav."""

import sys
import wave
from pathlib import Path

import numpy as np
from ctranslate2.converters import TransformersConverter
from transformers import WhisperFeatureExtractor

MODEL = "openai/whisper-tiny"
RATE = 16000

folder = Path(sys.argv[1])
TransformersConverter(MODEL).convert(str(folder / "model"), quantization="float16", force=True)
with wave.open(str(folder / "speech.wav")) as speech:
    samples = np.frombuffer(speech.readframes(speech.getnframes()), np.int16) / 32768
    step = speech.getframerate() / RATE
samples = np.interp(np.arange(0, len(samples), step), np.arange(len(samples)), samples)
features = WhisperFeatureExtractor.from_pretrained(MODEL)(samples, sampling_rate=RATE)
np.save(folder / "features.npy", np.array(features.input_features, np.float32))
