"""XLA in TensorFlow 1.15 and 2.3 on the GPU, against numpy in double precision."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
values = np.random.RandomState(0).uniform(0.1, 3, (64, 1000)).astype("f")
wide = values.astype("d")
x = tf.placeholder(tf.float32, values.shape)
# Only XLA can compute on this device.
with tf.device("/device:XLA_GPU:0"):
    cases = {
        "exp": (tf.exp(x), np.exp(wide)),
        "tanh": (tf.tanh(x), np.tanh(wide)),
        "fused": (tf.log(x) * tf.sqrt(x) + 5, np.log(wide) * np.sqrt(wide) + 5),
        "sum": (tf.reduce_sum(tf.exp(-x), 1), np.exp(-wide).sum(1)),
    }
session = tf.Session()
errors = []
for name, (tensor, expected) in cases.items():
    errors.append(np.abs(session.run(tensor, {x: values}) / expected - 1).max())
    print(f"{name}: off by {errors[-1]:.1e}")
assert all(error < 1e-5 for error in errors)
