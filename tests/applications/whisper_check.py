"""Holds whisper-tiny's encoder output and tokens on the GPU to those on the CPU."""

import sys

# CTranslate2 imports PyTorch if it can, which would bring its own cuDNN and cuBLAS.
sys.modules["torch"] = sys.modules["transformers"] = None
import ctranslate2  # noqa: E402
import numpy as np  # noqa: E402

PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
folder = sys.argv[1]


def transcribe(device, compute_type):
    model = ctranslate2.models.Whisper(f"{folder}/model", device=device, compute_type=compute_type)
    features = ctranslate2.StorageView.from_array(np.load(f"{folder}/features.npy"))
    encoded = model.encode(features, to_cpu=True).to(ctranslate2.DataType.float32)
    return np.array(encoded), model.generate(features, [PROMPT])[0].sequences[0]


expected, expected_tokens = transcribe("cpu", "float32")
print("cpu:", "".join(expected_tokens).replace("Ġ", " "))
failed = len(expected_tokens) < 5
for compute_type, tolerance in (("float32", 1e-3), ("float16", 3e-2)):
    encoded, tokens = transcribe("cuda", compute_type)
    error = np.linalg.norm(encoded - expected) / np.linalg.norm(expected)
    print(
        f"cuda {compute_type}: encoder error {error:.1e}, same tokens: {tokens == expected_tokens}"
    )
    failed = failed or not error <= tolerance or tokens != expected_tokens
print("FAILED" if failed else "passed")
sys.exit(failed)
