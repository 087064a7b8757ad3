"""Holds what the default offers to cuDNN's algorithms: accuracy_check.py SHIM DIGITS SEED.

SHIM is the shim's libcudnn.so.7. It needs a current PyTorch with torchvision, and a Hopper.
Errors are against double. One is that of the whole result's norm. The others take each element
beside the sum of its terms' sizes: the worst element, and the root mean square.
"""

import ctypes
import sys

import numpy as np
import torch
import torchvision
from torch.nn import functional, grad

cudnn = ctypes.CDLL(sys.argv[1])
# The word in each function's name, the order of x, w and y, and the number that may become ours.
PASSES = [
    ("Forward", (0, 1, 2), 2),
    ("BackwardData", (1, 2, 0), 4),
    ("BackwardFilter", (0, 2, 1), 3),
]
# Only matrix products keep small integers exact, and a NaN in its place.
PRODUCTS = (0, 1)
LEAST_FLOAT = 2.0**-149


def made(kind, *settings):
    made = ctypes.c_void_p()
    assert getattr(cudnn, f"cudnnCreate{kind}Descriptor")(ctypes.byref(made)) == 0
    words = [(ctypes.c_int * len(x))(*x) if isinstance(x, tuple) else x for x in settings]
    assert getattr(cudnn, f"cudnnSet{kind}NdDescriptor")(made, *words) == 0
    return made


def exact(index, x, w, y, window):
    name = f"conv{x.dim() - 2}d"
    if index == 0:
        return getattr(functional, name)(x, w, None, *window)
    if index == 1:
        return getattr(grad, f"{name}_input")(x.shape, w, y, *window)
    return getattr(grad, f"{name}_weight")(x, w.shape, y, *window)


def results(index, tensors, window):
    """Of each algorithm that the backend runs, and of ours if that is offered."""
    word, order, own = PASSES[index]
    x, w, y = tensors
    described = [
        made("Tensor", 0, x.dim(), tuple(x.shape), x.stride()),
        made("Filter", 0, 0, w.dim(), tuple(w.shape)),
    ]
    described.append(made("Tensor", 0, y.dim(), tuple(y.shape), y.stride()))
    first, second, last = (described[i] for i in order)
    axes = x.dim() - 2
    stride, pad, dilation = ((value,) * axes for value in window)
    window = made("Convolution", axes, pad, stride, dilation, 1, 0)
    one, zero = (ctypes.byref(ctypes.c_float(value)) for value in (1, 0))
    places = [ctypes.c_void_p(tensors[i].data_ptr()) for i in order]

    def run(algorithm):
        size = ctypes.c_size_t()
        ask = getattr(cudnn, f"cudnnGetConvolution{word}WorkspaceSize")
        if ask(handle, first, second, window, last, algorithm, ctypes.byref(size)) != 0:
            return None
        if size.value > 1 << 33:
            return None
        workspace = torch.empty(size.value, dtype=torch.uint8, device="cuda")
        result = torch.empty_like(tensors[order[2]])
        inputs = handle, one, first, places[0], second, places[1], window, algorithm
        rest = (
            ctypes.c_void_p(workspace.data_ptr()),
            size,
            zero,
            last,
            ctypes.c_void_p(result.data_ptr()),
        )
        assert getattr(cudnn, f"cudnnConvolution{word}")(*inputs, *rest) == 0
        return result

    theirs = {number: run(number) for number in range(8 if index == 0 else 6) if number != own}
    chosen = ctypes.c_int()
    choose = getattr(cudnn, f"cudnnGetConvolution{word}Algorithm")
    assert (
        choose(
            handle, first, second, window, last, 2, ctypes.c_size_t(1 << 30), ctypes.byref(chosen)
        )
        == 0
    )
    ours = run(own) if chosen.value == own else None
    return ours, {number: result for number, result in theirs.items() if result is not None}


def errors(found, right, sizes):
    """Infinite if an element is not finite where it should be, or the other way round."""
    is_finite = right.float().isfinite()
    if not torch.equal(found.isfinite(), is_finite):
        return np.inf, np.inf, np.inf
    off = (found.double() - right)[is_finite].abs()
    scaled = off / (sizes[is_finite] + LEAST_FLOAT * 2**24)
    measures = off.norm() / right[is_finite].norm(), scaled.max(), scaled.square().mean().sqrt()
    return tuple(each.item() for each in measures)


def judge(name, tensors, window):
    """For each pass that is offered: our errors over those of any method, and of products."""
    wide = [tensor.double() for tensor in tensors]
    for index in range(3):
        ours, theirs = results(index, tensors, window)
        if ours is None:
            continue
        with torch.backends.cudnn.flags(enabled=False):
            right = exact(index, *wide, window)
            sizes = exact(index, *(tensor.abs() for tensor in wide), window)
        own = np.array(errors(ours, right, sizes))
        others = {number: errors(result, right, sizes) for number, result in theirs.items()}
        products = np.max([others[number] for number in PRODUCTS], 0)
        of_any = np.max([each for each in others.values() if np.isfinite(each[0])] + [[0] * 3], 0)
        print(name, tuple(tensors[1].shape), window, index, own, products, of_any, file=sys.stderr)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = np.where(own == 0, 0, [own / of_any, own / products]).flatten()
        yield ratios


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
            window = layer.stride[0], layer.padding[0], 1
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
    return list(layers.values())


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


HARD_DATA = {
    "normal": lambda operand, x: x,
    "one sign": lambda operand, x: x.abs(),
    "wide ranges": lambda operand, x: x * 2 ** (8 * torch.randn_like(x)).clamp(-40, 40),
    "channels far apart": lambda operand, x: x * 2 ** (10 * torch.randn_like(x[:1, :, :1, :1])),
    "cancellation": lambda operand, x: cancelling(operand, 1000 + x),
    "small integers": lambda operand, x: (8 * x).round(),
    "denormals": lambda operand, x: x * (1e-40, 1e3, 1e-3)[operand],
    "infinities": with_infinity,
}


# In these a few elements make up the whole norm, which is therefore printed but not judged.
DOMINATED = ("wide ranges", "channels far apart")
# Channels, the sides of the image, and the window's size, stride and dilation.
HARD_LAYERS = [
    (64, (28, 28), 1, 1, 1),
    (256, (28, 28), 1, 2, 1),
    (1024, (14, 14), 1, 1, 1),
    (3, (56, 56), 3, 1, 1),
    (64, (28, 28), 3, 1, 1),
    (256, (14, 14), 3, 1, 1),
    (64, (28, 28), 3, 1, 2),
    (128, (28, 28), 3, 2, 1),
    (32, (28, 28), 4, 2, 1),
    (32, (28, 28), 5, 1, 1),
    (3, (56, 56), 7, 2, 1),
    (32, (28, 28), 8, 4, 1),
    (3, (56, 56), 11, 4, 1),
    (32, (8, 8, 8), 3, 1, 1),
    (32, (12, 12, 12), 2, 2, 1),
    (32, (12, 12, 12), 3, 2, 1),
]


def hard_layers(alter):
    for channels, sides, size, stride, dilation in HARD_LAYERS:
        shapes = (64, channels, *sides), (256, channels, *[size] * len(sides))
        shapes += ((64, 256, *(side // stride for side in sides)),)
        tensors = [alter(i, torch.randn(shape, device="cuda")) for i, shape in enumerate(shapes)]
        yield tensors, (stride, (size - stride + 1) // 2 * dilation, dilation)


torch.manual_seed(int(sys.argv[3]))
kinds = {"real": real_layers()} | {name: hard_layers(alter) for name, alter in HARD_DATA.items()}
handle = ctypes.c_void_p()
assert cudnn.cudnnCreate(ctypes.byref(handle)) == 0
print("Data, passes, and our largest ratio by norm, by the worst element and by the mean one:")
print("first to any algorithm, then to matrix products alone")
is_right = True
for name, layers in kinds.items():
    ratios = np.array([each for layer in layers for each in judge(name, *layer)])
    print(f"{name:20}{len(ratios):4}", *(f"{ratio:6.2f}" for ratio in ratios.max(0)), flush=True)
    is_right &= bool((ratios[:, int(name in DOMINATED) : 3] <= 1).all())
    is_right &= name != "small integers" or not ratios.any()
sys.exit(0 if is_right else "Less accurate")
