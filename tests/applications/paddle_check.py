"""Paddle trains a small network on the GPU and on the CPU, from the same weights."""

import sys

import numpy as np
import paddle
from paddle import nn


def losses_on(device):
    paddle.set_device(device)
    random = np.random.RandomState(0)
    layers = [nn.Conv2D(3, 16, 3, padding=1), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2)]
    network = nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(1024, 64), nn.Tanh(), nn.Linear(64, 10)
    )
    for weights in network.parameters():
        weights.set_value(random.uniform(0.01, 0.1, weights.shape).astype("float32") - 0.05)
    optimizer = paddle.optimizer.Momentum(0.1, parameters=network.parameters())
    images = paddle.to_tensor(random.randn(32, 3, 16, 16).astype("float32"))
    labels = paddle.to_tensor(random.randint(10, size=32))
    for _ in range(5):
        loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        yield float(loss)


right, found = (np.array(list(losses_on(device))) for device in ("cpu", "gpu"))
error = np.abs(found - right).max()
print(f"Paddle {paddle.__version__}: losses {found}, off by {error:.1e}")
sys.exit(0 if error < 1e-4 else 1)
