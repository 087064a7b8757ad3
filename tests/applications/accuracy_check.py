"""Holds what the default offers to cuDNN's algorithms: accuracy_check.py SHIM DIGITS SEED.

SHIM is the shim's libcudnn.so.7. It needs a current PyTorch with torchvision, and a Hopper.
Errors are against double, and beside the sum of the terms' sizes: by norm, by the worst element and
by the root mean square of the elements. None may exceed that of the least accurate algorithm that
fits in any workspace in which the shim would choose the same.
"""

import sys

import numpy as np
import torch
import torchvision
from convolution_client import Library, Pass
from torch.nn import functional, grad

MOST_WORKSPACE = 1 << 31
LEAST_NORMAL_FLOAT = 2.0**-126
# For each pass: the number that may become ours, the matrix products, and the transforms.
OWN = 2, 4, 3
PRODUCTS = (0, 1, 2), (0, 1), (0, 1, 3)
FFTS = (4, 5), (2, 3), (2, 6)
WINOGRADS = (6, 7), (4, 5), (5,)


def exact(index, x, w, y, window):
    name = f"conv{x.dim() - 2}d"
    if index == 0:
        return getattr(functional, name)(x, w, None, *window)
    if index == 1:
        return getattr(grad, f"{name}_input")(x.shape, w, y, *window)
    return getattr(grad, f"{name}_weight")(x, w.shape, y, *window)


def errors(found, right, sizes):
    """Infinite if an element is not finite where it should be, or the other way round."""
    is_finite = right.float().isfinite()
    off = torch.where(is_finite, found.double() - right, 0).abs()
    sizes = torch.where(is_finite, sizes, 0) + LEAST_NORMAL_FLOAT
    scaled = off / sizes
    measures = torch.stack([off.norm() / sizes.norm(), scaled.max(), scaled.square().mean().sqrt()])
    return torch.where((found.isfinite() == is_finite).all(), measures, np.inf)


def measure(index, tensors, window):
    """The errors of ours, of the nearest floats and of each rival, and the rivals' workspaces."""
    ours = Pass(shim, index, tensors, window)
    if ours.choice_within(MOST_WORKSPACE) != OWN[index]:
        return None
    theirs = Pass(backend, index, tensors, window)
    # Winograd's method loses three digits on 5x5, which would be too easy to beat.
    winograds = WINOGRADS[index] if tensors[1].shape[-1] == 3 else ()
    sizes = {n: theirs.workspace_of(n) for n in PRODUCTS[index] + FFTS[index] + winograds}
    workspaces = {
        n: size for n, size in sizes.items() if size is not None and size <= MOST_WORKSPACE
    }
    wide = [tensor.double() for tensor in tensors]
    with torch.backends.cudnn.flags(enabled=all(tensor.isfinite().all() for tensor in wide)):
        right = exact(index, *wide, window)
        terms = exact(index, *(tensor.abs() for tensor in wide), window)
    results = [ours.run(OWN[index]), right.float(), *(theirs.run(n) for n in workspaces)]
    return torch.stack(
        [errors(result, right, terms) for result in results]
    ).cpu().numpy(), workspaces


def bar_for(index, rivals, workspaces):
    """The least of the errors that any limit under which the shim takes halves would allow."""
    allowing = WINOGRADS[index] + (FFTS[index] if index < 2 else ())
    limits = [size for n, size in workspaces.items() if n in allowing] or [MOST_WORKSPACE]
    sizes = np.array(list(workspaces.values()))
    return np.where(np.isfinite(rivals), rivals, 0)[sizes <= min(limits)].max(0)


def judge(name, draws):
    """For each pass that is offered: whether it gave the nearest floats, our errors over the bar,
    and whether the norm of each draw alone is over it."""
    for index in range(3):
        found = []
        for tensors, window in draws:
            if (measured := measure(index, tensors, window)) is None:
                break
            found.append(measured[0])
            workspaces = measured[1]
            # No float is better, so further draws could show nothing.
            if is_nearest := all(np.allclose(each[0], each[1], 1e-4, 0) for each in found):
                break
        if not found:
            continue
        pooled = np.sqrt(np.mean(np.square(found), 0))
        pooled[:, 1] = np.max(found, 0)[:, 1]
        bar = bar_for(index, pooled[2:], workspaces)
        ratios = np.where(pooled[0] == 0, 0, pooled[0] / np.maximum(bar, np.finfo(float).tiny))
        shapes = [tuple(tensor.shape) for tensor in tensors[:2]]
        print(name, *shapes, window, index, is_nearest, pooled[0], ratios.round(2), file=sys.stderr)
        yield (
            is_nearest,
            ratios,
            [each[0, 0] > bar_for(index, each[2:], workspaces)[0] for each in found],
        )


def real_layers():
    """Those of a ResNet-50 that has learnt the digits for a while."""
    rows = torch.tensor(np.loadtxt(sys.argv[2], delimiter=","), dtype=torch.float32).cuda()
    images = functional.interpolate(rows[:, :64].view(-1, 1, 8, 8) / 16, 160, mode="bicubic")
    network = torchvision.models.resnet50(num_classes=10).cuda()
    optimizer = torch.optim.SGD(network.parameters(), 0.003, 0.9, weight_decay=1e-4)
    layers = {}

    def note(layer, inputs, output):
        def keep(gradient):
            tensors = [inputs[0].detach(), layer.weight.detach().clone(), gradient.contiguous()]
            window = layer.stride, layer.padding, layer.dilation
            layers[layer.weight.shape, layer.stride] = tensors, window

        output.register_hook(keep)

    for step in range(100):
        for layer in network.modules() if step == 99 else []:
            if isinstance(layer, torch.nn.Conv2d):
                layer.register_forward_hook(note)
        batch = torch.randint(len(rows), (48,))
        optimizer.zero_grad()
        scores = network(images[batch].repeat(1, 3, 1, 1))
        functional.cross_entropy(scores, rows[batch, 64].long()).backward()
        optimizer.step()
    return [[layer] for layer in layers.values()]


def cancelling(operand, tensor):
    """Neighbours along each summed axis are large, and nearly cancel."""
    for axis in (0, 1):
        signs = 1 - 2 * (torch.arange(tensor.shape[axis], device="cuda") % 2)
        is_signed = (operand, axis) in ((1, 0), (1, 1), (0, 0))
        tensor = tensor * (signs.view([-1] + [1] * (tensor.dim() - 1 - axis)) if is_signed else 1)
    return tensor


def with_infinity(operand, tensor):
    tensor[1, 2, 5:6, 5:6] = np.inf if operand != 1 else tensor[1, 2, 5:6, 5:6]
    return tensor


def spread(tensor):
    return tensor * 2 ** (8 * torch.randn_like(tensor)).clamp(-40, 40)


HARD_DATA = {
    "normal": lambda operand, x: x,
    "one sign": lambda operand, x: x.abs(),
    "cancellation": lambda operand, x: cancelling(operand, 1000 + x),
    # Just above a power of two, a float's last bit is worth the most.
    "cancellation at 1030": lambda operand, x: cancelling(operand, 1030 + x),
    "cancellation at 70000": lambda operand, x: cancelling(operand, 70000 + x),
    "a large offset": lambda operand, x: x if operand == 1 else 1030 + x,
    "small integers": lambda operand, x: (8 * x).round(),
    "denormals": lambda operand, x: x * (1e-40, 1e3, 1e-3)[operand],
    "infinities": with_infinity,
    "sparse": lambda operand, x: x if operand == 1 else x * (torch.rand_like(x) < 0.002),
    "wide inputs": lambda operand, x: x if operand == 1 else spread(x),
    "wide ranges": lambda operand, x: spread(x),
    "channels far apart": lambda operand, x: x * 2 ** (10 * torch.randn_like(x[:1, :, :1, :1])),
}
# In these, one value can make up the norm. One rounding says little, so draws are taken together.
DRAWS = {"wide inputs": 16, "wide ranges": 16, "channels far apart": 16}
# Images, channels, filters, the sides of the image and of the window, the stride and the dilation.
HARD_LAYERS = [
    (64, 64, 256, (28, 28), (1, 1), 1, 1),
    (64, 256, 256, (28, 28), (1, 1), 2, 1),
    (64, 1024, 256, (14, 14), (1, 1), 1, 1),
    (64, 64, 256, (15, 15), (2, 2), 1, 1),
    (64, 3, 256, (56, 56), (3, 3), 1, 1),
    (64, 16, 128, (28, 28), (3, 3), 1, 1),
    (64, 64, 64, (28, 28), (3, 3), 1, 1),
    (64, 256, 256, (14, 14), (3, 3), 1, 1),
    (2, 512, 512, (28, 28), (3, 3), 1, 1),
    (64, 64, 256, (28, 28), (3, 3), 1, 2),
    (64, 128, 256, (28, 28), (3, 3), 2, 1),
    (64, 32, 256, (28, 28), (4, 4), 2, 1),
    (64, 32, 256, (28, 28), (5, 5), 1, 1),
    (64, 64, 128, (28, 28), (5, 5), 2, 1),
    (32, 128, 128, (17, 17), (1, 7), 1, 1),
    (32, 128, 128, (17, 17), (7, 1), 1, 1),
    (64, 256, 256, (14, 14), (3, 1), 1, 1),
    (32, 128, 128, (1, 200), (1, 9), 1, 1),
    (64, 64, 256, (14, 14), (2, 4), 1, 1),
    (64, 64, 256, (28, 28), (3, 3), 3, 1),
    (64, 64, 256, (28, 28), (3, 3), 2, 1),
    (64, 64, 128, (20, 20), (3, 5), 1, 1),
    (16, 32, 64, (32, 32), (9, 9), 1, 1),
    (32, 32, 256, (20, 20), (7, 7), 1, 1),
    (64, 3, 256, (56, 56), (7, 7), 2, 1),
    (64, 32, 256, (28, 28), (8, 8), 4, 1),
    (64, 3, 256, (56, 56), (11, 11), 4, 1),
    (64, 32, 256, (8, 8, 8), (3, 3, 3), 1, 1),
    (2, 64, 64, (24, 24, 24), (3, 3, 3), 1, 1),
    (16, 32, 256, (4, 16, 16), (1, 3, 3), 1, 1),
    (64, 32, 256, (12, 12, 12), (2, 2, 2), 2, 1),
    (64, 32, 256, (12, 12, 12), (3, 3, 3), 2, 1),
]


def hard_layers(name):
    for images, channels, filters, sides, sizes, stride, dilation in HARD_LAYERS:
        pads = tuple((size - stride + 1) // 2 * dilation for size in sizes)
        window = (stride,) * len(sides), pads, (dilation,) * len(sides)
        shapes = [(images, channels, *sides), (filters, channels, *sizes)]
        shapes.append(
            exact(0, *(torch.empty(shape, device="meta") for shape in shapes), None, window).shape
        )
        yield [
            (
                [
                    HARD_DATA[name](i, torch.randn(shape, device="cuda"))
                    for i, shape in enumerate(shapes)
                ],
                window,
            )
            for _ in range(DRAWS.get(name, 1))
        ]


torch.manual_seed(int(sys.argv[3]))
kinds = {"real": real_layers()} | {name: hard_layers(name) for name in HARD_DATA}
shim, backend = Library(sys.argv[1]), Library("libcudnn.so.9")
print("Data, passes, and those that gave the nearest floats. Of the others: our largest ratio by")
print("norm, by the worst element and by the mean one, and the draws whose own norm is larger")
is_right = True
for name, layers in kinds.items():
    passes = [each for draws in layers for each in judge(name, draws)]
    others = [each for each in passes if not each[0]]
    ratios = np.max([[0, 0, 0], *(each[1] for each in others)], 0)
    are_over = [is_over for each in others for is_over in each[2]]
    print(
        f"{name:22}{len(passes):4}{len(passes) - len(others):4}",
        *(f"{ratio:6.2f}" for ratio in ratios),
        f"{sum(are_over):4} of {len(are_over)}",
        flush=True,
    )
    is_right &= bool(passes and (ratios <= 1).all()) and not (name == "small integers" and others)
sys.exit(0 if is_right else "Less accurate")
