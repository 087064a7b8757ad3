"""workload.py pytorch|cupy|large CLAIMS: launches many kernels, for the recorder.

Workers that are given one folder CLAIMS share the work.
"""

import functools
import itertools
import os
import random
import sys
import time
import types
import unittest
import warnings

START = time.monotonic()
DEVICE = os.environ.get("TEST_DEVICE", "cuda")
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 3.0, -7.0, 1e-40, 1e-310, 1e-7, 20.0, -90.0, 710.0, 1e5]
EDGES += [3e9, -1e30, 1e300, float("inf"), -float("inf"), float("nan")]
# These assert or loop for ever on values outside their domain.
DELICATE = ("linalg", "multinomial", "bernoulli", "binary_cross", "poisson", "normal", "svd", "pca")
DELICATE += ("lu", "chol", "qr", "inverse", "det", "matrix_exp", "gamma", "unpool", "ctc", "hist")


def disturbed(torch, tensor, kind):
    """The same shape with other values."""
    noise = torch.rand(tensor.shape, dtype=torch.float64)
    if tensor.dtype == torch.bool:
        values = noise < (0.003, 0.997, 0.5)[kind]
    elif not (tensor.is_floating_point() or tensor.is_complex()):
        width = (3, 70, 2 ** (8 * tensor.element_size() - 1) - 1)[kind]
        values = ((2 * noise - 1) * width).long()
    elif kind == 0:
        values = (8 * noise - 4).round()
    elif kind == 1:
        values = torch.randn_like(noise) * (30 * noise - 15).exp()
    else:
        edges = torch.tensor(EDGES, dtype=torch.float64)[torch.randint(len(EDGES), tensor.shape)]
        values = torch.where(noise < 0.3, edges, torch.randn_like(noise))
    if tensor.is_complex():
        values = torch.complex(values, values.flip(list(range(values.dim()))))
    return (
        values.to(tensor.dtype).to(DEVICE, non_blocking=True).requires_grad_(tensor.requires_grad)
    )


def call_both_ways(torch, function, *arguments, **keywords):
    results = function(*arguments, **keywords)
    for result in results if isinstance(results, (tuple, list)) else [results]:
        if torch.is_tensor(result) and result.requires_grad and result.layout == torch.strided:
            gradient = torch.randn(result.shape, dtype=result.dtype).to(DEVICE, non_blocking=True)
            result.backward(gradient, retain_graph=True)


def calls_of(torch, operation, dtype):
    """Its own samples, the same with harder values, and arrays that take each path of a loop."""
    from torch.testing._internal.opinfo import core

    is_real = dtype.is_floating_point or dtype.is_complex
    backward = is_real and operation.supports_autograd
    backward = backward and dtype in operation.supported_backward_dtypes(DEVICE)
    arity = 1 if isinstance(operation, core.UnaryUfuncInfo) else 0
    arity = 2 if isinstance(operation, core.BinaryUfuncInfo) else arity
    is_reduction = isinstance(operation, core.ReductionOpInfo)

    def array(kind, *shape):
        return disturbed(torch, torch.empty(shape, dtype=dtype, requires_grad=backward), kind)

    if arity:
        layouts = [lambda x: x, lambda x: x[2:], lambda x: x[1:], lambda x: x[::2]]
        for kind, layout in itertools.product([0, 1, 2] * 2, layouts):
            yield [layout(array(kind, 2500)) for _ in range(arity)], {}
    if is_reduction:
        for kind, shape in itertools.product(range(3), [(3, 5000), (700, 36), (2, 2), (50, 131)]):
            for dim in (0, 1):
                yield [array(kind, *shape)], {"dim": dim}
    samples = list(itertools.islice(operation.sample_inputs(DEVICE, dtype, backward), 24))
    is_delicate = any(word in operation.name for word in DELICATE)
    for turn, sample in enumerate(random.sample(samples, min(2 if arity else 8, len(samples)))):
        yield [sample.input, *sample.args], sample.kwargs
        is_dense = torch.is_tensor(sample.input) and sample.input.layout == torch.strided
        if is_dense and not is_delicate and (is_real or is_reduction):
            yield [disturbed(torch, sample.input, turn % 3), *sample.args], sample.kwargs


def exercise(torch, operation):
    for dtype in sorted(operation.supported_dtypes(DEVICE), key=str):
        try:
            for arguments, keywords in calls_of(torch, operation, dtype):
                try:
                    call_both_ways(torch, operation, *arguments, **keywords)
                except Exception as error:
                    if "nvrtc" in str(error).lower() or "#include" in str(error):
                        break
        except Exception:
            pass
    if DEVICE == "cuda":
        torch.cuda.synchronize()  # ends this worker if its context is lost


def common_cases(torch, size):
    """What training spends its time on, for a square array of that size."""
    import torch.nn.functional as nn
    import torchvision

    def image(x):
        return x.view(-1, 32, 32, 32)

    def rows(x):
        return (torch.arange(len(x)) * 7 % len(x)).to(DEVICE, non_blocking=True)

    def boxes(x):
        corners = x[:, 1:3].detach().abs() * 9
        return torch.cat([corners[:, :1] * 0, corners, corners + 12], 1)

    def stepped(x, optimizer):
        x.grad = x.detach() * 2
        optimizer([x], 0.1).step()
        return x.detach()

    cases = [
        lambda x: x + x.t(),
        lambda x: x / (x + 3),
        lambda x: x.abs() ** 1.7,
        lambda x: torch.where(x > 0, x, x * x).clamp(-1, 1),
        *(nn.gelu, nn.silu, nn.relu, nn.elu, nn.softplus, nn.dropout),
        *(torch.sigmoid, torch.tanh, torch.exp, torch.sin, torch.erf, torch.sqrt, torch.tril),
        lambda x: x.sum(0) + x.mean(1) + x.norm(dim=1),
        lambda x: x.var(1) + x.max(1)[0] + x.argmin(0),
        lambda x: x.softmax(1) + x.log_softmax(0) + x.view(-1, 128).softmax(1).view_as(x),
        lambda x: nn.layer_norm(x, [size], x[0], x[1]),
        lambda x: x.cumsum(1) + x.cumsum(0),
        lambda x: x.sort(1)[0],
        lambda x: x.topk(9)[0],
        lambda x: x[rows(x)] + x.index_select(1, rows(x)) + x.flip(0).roll(3),
        lambda x: nn.embedding(rows(x), x),
        lambda x: torch.cat([x, x], 1),
        lambda x: nn.cross_entropy(x, rows(x)),
        lambda x: nn.max_pool2d(image(x), 3, 2),
        lambda x: nn.avg_pool2d(image(x), 2),
        lambda x: nn.adaptive_avg_pool2d(image(x), 7),
        lambda x: nn.group_norm(image(x), 8),
        lambda x: nn.interpolate(image(x), (40, 40), mode="bilinear"),
        lambda x: nn.interpolate(image(x), (40, 40)),
        lambda x: nn.pad(image(x), (1, 1, 1, 1), mode="reflect"),
        lambda x: nn.conv2d(image(x), x[:32, :9].reshape(32, 1, 3, 3), groups=32),
        lambda x: torch.native_batch_norm(image(x), None, None, None, None, True, 0.1, 1e-5)[0],
        lambda x: nn.scaled_dot_product_attention(*[x.view(-1, 4, 256, 64)] * 3),
        lambda x: torchvision.ops.roi_align(image(x), boxes(x), 7),
        lambda x: torchvision.ops.nms(boxes(x)[:, 1:].float(), x[0].float(), 0.5),
        lambda x: x.view(-1).sort()[0],
        lambda x: x.view(-1).cumsum(0),
        lambda x: x[x > 1],
        lambda x: stepped(x, torch.optim.AdamW),
        lambda x: stepped(x, functools.partial(torch.optim.Adam, fused=True)),
    ]

    def run(case, dtype):
        x = torch.randn(size, size, dtype=dtype).to(DEVICE, non_blocking=True).requires_grad_()
        call_both_ways(torch, case, x)

    dtypes = (torch.float32, torch.float16)
    return [functools.partial(run, *pair) for pair in itertools.product(cases, dtypes)]


def large_jobs():
    import torch

    torch.set_num_threads(1)
    return common_cases(torch, 3072)


def pytorch_jobs():
    import torch

    # PyTorch's tests need it, but its list of operations does not.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
    from torch.testing._internal.common_methods_invocations import op_db

    torch.set_num_threads(1)
    skipped = ("jiterator", "special.", "fft.", "empty")
    operations = [each for each in op_db if not any(word in each.name for word in skipped)]
    random.Random(0).shuffle(operations)
    return common_cases(torch, 512) + [functools.partial(exercise, torch, x) for x in operations]


def cupy_jobs():
    import cupy
    import cupyx.scipy.special as special
    import numpy

    cupy.cuda.set_allocator(None)

    def array(dtype, kind):
        values = numpy.random.randn(60, 83) * (3, 1e4, 1)[kind]
        if kind == 2:
            values = numpy.where(values > 0.5, numpy.random.choice(EDGES, values.shape), values)
        if dtype in "FD":
            values = values + 1j * values[::-1]
        return cupy.asarray(values.astype(dtype))

    def run(function, dtype):
        for kind in (0, 1, 2, 2):
            function(*[array(dtype, kind) for _ in range(getattr(function, "nin", 1))])

    elementwise = [x for module in (cupy, special) for x in vars(module).values()]
    functions = list(dict.fromkeys(x for x in elementwise if isinstance(x, cupy.ufunc)))
    jobs = [(function, random.Random(function.name).choice("efdi")) for function in functions]
    for name in "sum prod max argmin var nanmean any cumsum cumprod sort argsort".split():
        for dtype, axis in zip("fdie", (0, 1, None, 1), strict=True):
            jobs.append((functools.partial(getattr(cupy, name), axis=axis), dtype))
    for name in "nonzero unique median triu flip diff".split():
        jobs += [(getattr(cupy, name), dtype) for dtype in "fl"]
    random.Random(0).shuffle(jobs)
    return [functools.partial(run, *job) for job in jobs]


def main(kind, claims):
    warnings.simplefilter("ignore")
    for number, job in enumerate(globals()[f"{kind}_jobs"]()):
        try:
            os.mkdir(f"{claims}/{kind}{number}")
        except FileExistsError:
            continue
        random.seed(number)
        print(f"{time.monotonic() - START:.1f} s: {kind} job {number}", flush=True)
        try:
            job()
        except Exception as error:
            print(f"{kind} job {number}: {str(error)[:150]!r}", file=sys.stderr)
            if "cudaError" in str(error) or "CUDA error" in str(error):
                sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
