"""A small network in onnxruntime, on the GPU against the CPU."""

import sys
import time

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    network (float[4, 8, 16, 16] x, float[8, 8, 3, 3] filter, float[16] scale)
    => (float[4, 8, 16] y) {
        a = Conv <pads = [1, 1, 1, 1]> (x, filter)
        b = Tanh (a)
        c = Add (b, x)
        d = Transpose <perm = [0, 1, 3, 2]> (c)
        e = LayerNormalization (d, scale)
        f = Softmax (e)
        y = ReduceMax <axes = [2], keepdims = 0> (f)
    }""").SerializeToString()
random = np.random.RandomState(0)
shapes = {"x": (4, 8, 16, 16), "filter": (8, 8, 3, 3), "scale": (16,)}
# Small whole numbers, since onnxruntime allows TF32.
inputs = {name: random.randint(-2, 3, shape).astype("f") / 4 for name, shape in shapes.items()}
right = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs)[0]
start = time.time()
session = onnxruntime.InferenceSession(model, providers=["CUDAExecutionProvider"])
error = np.abs(session.run(None, inputs)[0] - right).max()
print(f"{session.get_providers()[0]}: first result {time.time() - start:.1f} s, off by {error:.1e}")
sys.exit(0 if error < 1e-5 and "CUDA" in session.get_providers()[0] else 1)
