"""Trains a convolutional network and an LSTM on the CPU and on the GPU, and compares them."""

import sys
import time
import warnings

warnings.simplefilter("ignore")
import chainer  # noqa: E402
import numpy as np  # noqa: E402
from chainer import functions, links  # noqa: E402

HELD_OUT = 389
BATCH = 64


class Convolutional(chainer.Chain):
    def __init__(self):
        super().__init__()
        with self.init_scope():
            self.first = links.Convolution2D(1, 24, 3, pad=1)
            self.norm = links.BatchNormalization(24)
            self.second = links.Convolution2D(24, 48, 3, pad=1)
            self.hidden = links.Linear(48 * 4 * 4, 96)
            self.scores = links.Linear(96, 10)

    def forward(self, images):
        maps = functions.relu(self.norm(self.first(images[:, None])))
        maps = functions.max_pooling_2d(functions.relu(self.second(maps)), 2)
        return self.scores(functions.relu(self.hidden(maps)))


class Recurrent(chainer.Chain):
    """Reads each image as a sequence of rows."""

    def __init__(self):
        super().__init__()
        with self.init_scope():
            self.lstm = links.NStepLSTM(2, 8, 48, dropout=0)
            self.scores = links.Linear(48, 10)

    def forward(self, images):
        last_states, _, _ = self.lstm(None, None, list(images))
        return self.scores(last_states[-1])


def train(network_class, optimizer, epochs, images, labels, device):
    np.random.seed(1)
    network = network_class()
    network.to_device(device)
    optimizer.setup(network)
    images, labels = network.device.send((images, labels))
    losses = []
    for _ in range(epochs):
        for start in range(HELD_OUT, len(labels), BATCH):
            batch = slice(start, start + BATCH)
            loss = functions.softmax_cross_entropy(network(images[batch]), labels[batch])
            network.cleargrads()
            loss.backward()
            optimizer.update()
            losses.append(float(loss.array))
    with chainer.using_config("train", False):
        accuracy = functions.accuracy(network(images[:HELD_OUT]), labels[:HELD_OUT])
    return np.array(losses[:3]), float(accuracy.array)


def main():
    table = np.random.RandomState(0).permutation(np.loadtxt(sys.argv[1], delimiter=","))
    data = (table[:, :64].reshape(-1, 8, 8) / 16).astype("f"), table[:, 64].astype("i")
    assert chainer.backends.cuda.cudnn_enabled, "CuPy could not load cuDNN"
    failed = False
    for network, optimizer, epochs, least in (
        (Convolutional, lambda: chainer.optimizers.MomentumSGD(0.02), 10, 0.98),
        (Recurrent, lambda: chainer.optimizers.Adam(0.01), 4, 0.9),
    ):
        results = []
        for device in ("@numpy", "@cupy:0"):
            start = time.monotonic()
            losses, accuracy = train(network, optimizer(), epochs, *data, device)
            seconds = time.monotonic() - start
            print(
                network.__name__,
                device,
                f"losses {losses}, accuracy {accuracy:.3f}, {seconds:.0f} s",
            )
            results.append((losses, accuracy))
        (cpu_losses, cpu_accuracy), (losses, accuracy) = results
        agrees = np.abs(losses - cpu_losses).max() <= 1e-3 and abs(accuracy - cpu_accuracy) <= 0.02
        failed = failed or not agrees or accuracy < least
    print("FAILED" if failed else "passed")
    return failed


sys.exit(main())
