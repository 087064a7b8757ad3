"""TensorFlow 1.3 to 1.15 on the GPU against the CPU: tensorflow_check.py DIGITS [--train-only]."""

import resource
import sys
import time
import warnings

warnings.simplefilter("ignore")
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

IMPORTED = time.time()
tf.logging.set_verbosity(tf.logging.ERROR)
failures = []


def session(on_gpu):
    config = tf.ConfigProto(device_count={"GPU": int(on_gpu)}, allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    made = tf.Session(config=config)
    # TensorFlow 1.15 goes on without the GPU if a library is missing.
    assert any(device.device_type == "GPU" for device in made.list_devices()) == on_gpu
    return made


def judge(name, error, limit):
    print(f"{name}: off by {error:.1e}", flush=True)
    if not error <= limit:
        failures.append(name)


def error_of(got, expected):
    return np.linalg.norm(np.ravel(got - expected)) / np.linalg.norm(np.ravel(expected))


def network(x, y, random):
    def weight(*shape):
        return tf.Variable((random.randn(*shape) * np.sqrt(2 / np.prod(shape[:-1]))).astype("f"))

    def pool(h):
        return tf.nn.max_pool(tf.nn.relu(h), [1, 2, 2, 1], [1, 2, 2, 1], "VALID")

    h = tf.nn.conv2d(x, weight(3, 3, 1, 32), [1] * 4, "SAME")
    h = pool(tf.nn.fused_batch_norm(h, tf.Variable([1.0] * 32), tf.Variable([0.0] * 32))[0])
    h = tf.nn.conv2d(h, weight(3, 3, 32, 64), [1] * 4, "SAME")
    h = pool(tf.nn.bias_add(h, tf.Variable([0.0] * 64)))
    h = tf.nn.relu(tf.matmul(tf.reshape(h, [-1, 1024]), weight(1024, 128)))
    logits = tf.matmul(h, weight(128, 10))
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))


def first_losses(on_gpu):
    random = np.random.RandomState(0)
    rows = np.loadtxt(sys.argv[1], delimiter=",")[:192]
    images = np.kron(rows[:, :64].reshape(-1, 8, 8) / 16, np.ones((2, 2)))[..., None]
    images += 0.05 * random.randn(*images.shape)  # without it max pooling has ties
    with tf.Graph().as_default():
        x, y = tf.placeholder(tf.float32, [None, 16, 16, 1]), tf.placeholder(tf.int32, [None])
        loss = network(x, y, random)
        step = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)
        run, losses = session(on_gpu).run, []
        run(tf.global_variables_initializer())
        for i in range(0, 192, 64):
            losses.append(run([loss, step], {x: images[i : i + 64], y: rows[i : i + 64, 64]})[0])
            if on_gpu and i == 0:
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
                print(f"First step {time.time() - IMPORTED:.1f} s after the import, in {peak} MiB")
    return np.array(losses)


def compare(name, operation, inputs, expected, limit=1e-4):
    """The inputs are fed, so that nothing is folded into a constant on the CPU."""
    with tf.Graph().as_default():
        places = [tf.placeholder(tf.as_dtype(value.dtype), value.shape) for value in inputs]
        with tf.device("/gpu:0"):
            result = operation(*places)
        placed = tf.RunMetadata()
        options = tf.RunOptions(output_partition_graphs=True)
        got = session(True).run(result, {tuple(places): tuple(inputs)}, options, placed)
    nodes = [node for graph in placed.partition_graphs for node in graph.node]
    if any(node.name == result.op.name and "gpu" in node.device.lower() for node in nodes):
        judge(name, error_of(got, expected), limit)
    else:
        assert tf.__version__.startswith("1.3."), f"{name} ran on the CPU"
        print(f"{name}: this release has it only for the CPU")


def check_linear_algebra(random):
    signal = (random.randn(3, 32, 48) + 1j * random.randn(3, 32, 48)).astype("c8")
    compare("FFT", tf.fft2d, [signal], np.fft.fft2(signal))
    a, b = random.randn(40, 40).astype("f"), random.randn(40, 3).astype("f")
    a = (a @ a.T + 40 * np.eye(40)).astype("f")
    compare("Cholesky", tf.cholesky, [a], np.linalg.cholesky(a))
    compare("Inverse", tf.matrix_inverse, [a], np.linalg.inv(a))
    compare("Solve", tf.matrix_solve, [a, b], np.linalg.solve(a, b))
    compare("SVD", lambda m: tf.svd(m)[0], [a], np.linalg.svd(a)[1])
    compare("Eigenvalues", lambda m: tf.self_adjoint_eig(m)[0], [a], np.linalg.eigvalsh(a))
    if hasattr(getattr(tf, "linalg", None), "tridiagonal_solve"):
        band = np.triu(np.tril(a, 1), -1)
        diagonals = np.stack([np.r_[np.diag(a, 1), 0], np.diag(a), np.r_[0, np.diag(a, -1)]])
        solve, inputs = tf.linalg.tridiagonal_solve, [diagonals.astype("f"), b]
        compare("Tridiagonal solve", solve, inputs, np.linalg.solve(band, b))


def check_lstm(random):
    from tensorflow.contrib.cudnn_rnn.python.ops.cudnn_rnn_ops import gen_cudnn_rnn_ops as ops

    x = random.randn(6, 4, 16).astype("f")
    weights, biases = random.randn(8, 16, 16).astype("f") / 4, random.randn(8, 16).astype("f")
    h, c, expected = np.zeros((4, 16)), np.zeros((4, 16)), []
    for step in x:
        z = [step @ weights[k].T + h @ weights[k + 4].T + biases[k::4].sum(0) for k in range(4)]
        enter, keep, _, leave = 1 / (1 + np.exp(-np.array(z)))
        c = keep * c + enter * np.tanh(z[2])
        h = leave * np.tanh(c)
        expected.append(h)

    def lstm(steps):
        mode, zeros = {"input_mode": "linear_input"}, tf.zeros([1, 4, 16])
        packed = ops.cudnn_rnn_canonical_to_params(1, 16, 16, list(weights), list(biases), **mode)
        return ops.cudnn_rnn(steps, zeros, zeros, packed, **mode)[0]

    compare("cuDNN's LSTM", lstm, [x], np.array(expected))


def check_depthwise(random):
    """Small images have kernels of their own, which sum in half from capability 5.3 on."""
    kinds = "f" if tf.__version__.startswith("1.3.") else "fe"
    for kind, size in [(kind, size) for kind in kinds for size in (12, 40)]:
        x, w = random.randn(4, size, size, 32).astype(kind), random.randn(3, 3, 32, 1).astype(kind)
        padded = np.pad(x.astype("d"), [(0, 0), (1, 1), (1, 1), (0, 0)], "constant")
        taps = [(i, j) for i in range(3) for j in range(3)]
        expected = sum(padded[:, i : i + size, j : j + size] * w[i, j, :, 0] for i, j in taps)

        def convolve(images, weights):
            return tf.nn.depthwise_conv2d_native(images, weights, [1] * 4, "SAME")

        name = f"Depthwise convolution of {size} by {size}, {x.dtype}"
        compare(name, convolve, [x, w], expected, 1e-4 if kind == "f" else 1e-2)


def check_half(random):
    x, w = random.randn(4, 12, 12, 32).astype("e"), random.randn(3, 3, 32, 16).astype("e")
    shifted = [(x[:, i : i + 10, j : j + 10], w[i, j]) for i in range(3) for j in range(3)]
    expected = sum(window.astype("d") @ tap.astype("d") for window, tap in shifted)
    compare("Half", lambda *xw: tf.nn.conv2d(*xw, [1] * 4, "VALID"), [x, w], expected, 1e-2)
    with tf.Graph().as_default():
        x = tf.Variable(tf.ones([64, 256, 56, 56], tf.float16))
        w = tf.Variable(tf.ones([3, 3, 256, 256], tf.float16))
        convolution = tf.nn.conv2d(x, w, [1] * 4, "SAME", data_format="NCHW")
        run, times = session(True).run, []
        run(tf.global_variables_initializer())
        corner = convolution[0, 0, 0, 0]
        for _ in range(10):
            start = time.time()
            run(corner)
            times.append(time.time() - start)
    print(
        f"A large half convolution: {2 * 64 * 56**2 * 9 * 256**2 / min(times) / 1e12:.0f} TFLOP/s"
    )


on_gpu = first_losses(True)
judge("The first three losses", np.abs(on_gpu - first_losses(False)).max(), 1e-4)
if "--train-only" not in sys.argv:
    for check in check_linear_algebra, check_lstm, check_depthwise, check_half:
        check(np.random.RandomState(1))
sys.exit(f"Wrong: {', '.join(failures)}" if failures else 0)
