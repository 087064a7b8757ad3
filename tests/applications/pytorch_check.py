"""An old PyTorch on the GPU against the CPU: pytorch_check.py DIGITS [--train-only]."""

import time

STARTED = time.time()
import copy  # noqa: E402
import sys  # noqa: E402
import tempfile  # noqa: E402

import numpy as np  # noqa: E402
import torch  # noqa: E402
from torch import nn  # noqa: E402

failures = []
# That release takes fewer shapes in its linear algebra.
IS_RELEASE_1_2 = torch.__version__.startswith("1.2.")


def judge(name, error, limit):
    print(f"{name}: off by {error:.1e}", flush=True)
    if not error <= limit:
        failures.append(name)


def first_losses(device, workers=0):
    torch.manual_seed(0)
    rows = np.loadtxt(sys.argv[1], delimiter=",")[:192]
    images = torch.tensor(np.kron(rows[:, :64].reshape(-1, 1, 8, 8) / 16, np.ones((2, 2)))).float()
    images += 0.05 * torch.randn(images.shape)  # without it max pooling has ties
    data = torch.utils.data.TensorDataset(images, torch.tensor(rows[:, 64]).long())
    layers = [nn.Conv2d(1, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)]
    layers += [nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    network = nn.Sequential(*layers, nn.Linear(1024, 128), nn.ReLU(), nn.Linear(128, 10)).to(device)
    optimizer, losses = torch.optim.SGD(network.parameters(), 0.05, 0.9), []
    for x, y in torch.utils.data.DataLoader(data, 64, num_workers=workers, pin_memory=workers > 0):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if device == "cuda" and workers == 0 and len(losses) == 1:
            print(f"First step {time.time() - STARTED:.1f} s after the start")
    return np.array(losses)


def results(operation, inputs, device, dtype, has_gradient):
    """The outputs, and the gradients of a weighted sum of them."""
    if isinstance(operation, nn.Module):
        operation = copy.deepcopy(operation).to(device, dtype)
    inputs = [x.to(device, dtype).detach().requires_grad_(has_gradient) for x in inputs]
    outputs = operation(*inputs)
    outputs = [
        y for y in (outputs if isinstance(outputs, tuple) else [outputs]) if torch.is_tensor(y)
    ]
    if has_gradient:
        # Every precision holds these exactly. They nearly cancel, so rounding would dominate a sum.
        weights = [(torch.arange(y.numel()).double().cos() * 64).round() / 64 for y in outputs]
        weights = [weights[i].view(y.shape).to(y) for i, y in enumerate(outputs)]
        torch.autograd.backward(outputs, weights)
        inputs += list(operation.parameters()) if isinstance(operation, nn.Module) else []
        outputs += [x.grad for x in inputs]
    return [y.detach().cpu().double() for y in outputs]


def compare(name, operation, *inputs, dtype=torch.float, limit=1e-4, has_gradient=True):
    expected = results(operation, inputs, "cpu", torch.double, has_gradient)
    try:
        got = results(operation, inputs, "cuda", dtype, has_gradient)
    except RuntimeError as error:
        return judge(f"{name} ({error})", np.nan, limit)
    errors = [float((a - b).norm() / b.norm()) for a, b in zip(got, expected)]  # noqa: B905
    judge(name, np.max(errors), limit)


def ctc(scores):
    """With these types and lengths the GPU's is cuDNN's."""
    targets = torch.tensor([1, 2, 2, 3, 4, 1, 5], dtype=torch.int)
    return nn.functional.ctc_loss(scores.log_softmax(2), targets, [12, 12], [4, 3], reduction="sum")


def ctc_of_long_inputs(scores):
    targets = (torch.arange(80) * 7 % 19 + 1).int()
    log_probabilities = scores.log_softmax(2)
    return nn.functional.ctc_loss(log_probabilities, targets, [50] * 8, [10] * 8, reduction="sum")


def sparse_product(dense):
    indices = torch.tensor([[0, 3, 1, 3, 2], [4, 0, 2, 5, 2]], device=dense.device)
    values = torch.arange(1.0, 6.0).to(dense).detach()
    return torch.sparse.mm(torch.sparse_coo_tensor(indices, values, (4, 6)), dense)


def check_layers():
    randn = torch.randn
    compare("LSTM", nn.LSTM(16, 24, 2, bidirectional=True), randn(6, 4, 16))
    compare("GRU", nn.GRU(16, 24, 2), randn(6, 4, 16))
    compare("Grouped convolution", nn.Conv2d(16, 32, 3, groups=4), randn(4, 16, 12, 12))
    compare("Transposed convolution", nn.ConvTranspose2d(8, 12, 4, 2, 1), randn(4, 8, 9, 9))
    compare("3D convolution", nn.Conv3d(4, 8, 3), randn(2, 4, 8, 8, 8))
    compare("CTC", ctc, randn(12, 2, 6))
    compare("CTC of long inputs", ctc_of_long_inputs, randn(50, 8, 20))
    half = {"dtype": torch.half, "limit": 1e-2}
    compare("Half convolution", nn.Conv2d(32, 16, 3), randn(8, 32, 12, 12), **half)
    compare("Half product", torch.matmul, randn(3, 32, 48), randn(3, 48, 16), **half)
    compare("FFT", lambda x: torch.fft(x, 2), randn(3, 32, 48, 2))
    compare(
        "Real FFT and back",
        lambda x: torch.irfft(torch.rfft(x, 2) ** 2, 2, signal_sizes=(16, 20)),
        randn(3, 16, 20),
    )
    compare("Sparse product", sparse_product, randn(6, 5))


def check_one_rank():
    """Many scripts start NCCL however few GPUs they have."""
    torch.manual_seed(0)
    on_cpu = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Conv2d(8, 4, 3))
    images = torch.randn(6, 3, 12, 12)
    meeting_place = f"file://{tempfile.mkstemp()[1]}"  # PyTorch removes it
    torch.distributed.init_process_group("nccl", meeting_place, rank=0, world_size=1)
    on_gpu = nn.parallel.DistributedDataParallel(copy.deepcopy(on_cpu).cuda(), device_ids=[0])
    for network, x in (on_cpu, images), (on_gpu, images.cuda()):
        optimizer = torch.optim.SGD(network.parameters(), 0.1)
        for _ in range(3):
            optimizer.zero_grad()
            network(x).pow(2).mean().backward()
            optimizer.step()
    gathered = [torch.zeros(6, 3, 12, 12, device="cuda")]
    torch.distributed.all_gather(gathered, images.cuda())
    torch.distributed.destroy_process_group()
    got, expected = (nn.utils.parameters_to_vector(n.parameters()).cpu() for n in (on_gpu, on_cpu))
    judge("DistributedDataParallel", float((got - expected).norm() / expected.norm()), 1e-4)
    judge("Gathering from one rank", float((gathered[0].cpu() - images).abs().max()), 0)


def t(a):
    return a.transpose(-1, -2)


def positive(a):
    return a @ t(a) + a.shape[-1] * torch.eye(a.shape[-1]).to(a).detach()


def svd(a, some=True):
    """The vectors are known only up to their signs."""
    u, s, v = torch.svd(a, some)
    k = s.shape[-1]
    parts = s, u[..., :k] @ t(v[..., :k])
    return parts if some else parts + (t(u) @ u, t(v) @ v)


def symeig(a, upper):
    values, vectors = torch.symeig(a + t(a), True, upper)
    return values, (vectors * values.unsqueeze(-2).tanh()) @ t(vectors)


def eig(a):
    """Sorted, with the real eigenvalues' vectors squared."""
    values, vectors = torch.eig(a, True)
    order = (values[:, 0] + 1e-3 * values[:, 1]).cpu().argsort()
    return values[order], vectors[:, order][:, values[order, 1] == 0] ** 2


def qr(a, some):
    q, r = torch.qr(a, some)
    return q @ r, r.abs(), t(q) @ q


def lu_without_pivots(a):
    """The CPU always pivots, and has no cause to on this matrix."""
    return torch.lu(positive(a) + 400 * torch.eye(20).to(a), pivot=not a.is_cuda)[0]


def lstsq(a, b):
    x = torch.lstsq(b, a)[0]
    return x[: a.shape[1]], (x[a.shape[1] :] ** 2).sum(0)


def check_linear_algebra(batch, dtype, limit):
    def check(name, operation, *shapes, has_gradient=True):
        label = f"{name}{', batched' if batch else ''}, {dtype}"
        inputs = [torch.randn(batch + shape) for shape in shapes]
        compare(label, operation, *inputs, dtype=dtype, limit=limit, has_gradient=has_gradient)

    def general(a):
        return positive(a).flip(-1) + a

    square, tall, wide, columns = (20, 20), (24, 10), (10, 24), (20, 3)
    plain = {"has_gradient": False}
    check("Solve", lambda a, b: torch.solve(b, general(a))[0], square, columns)
    check("Inverse", lambda a: general(a).inverse(), square)
    check("Determinant", lambda a: positive(a).logdet(), square)
    for shape in square, tall, wide:
        if shape == square or not IS_RELEASE_1_2:
            check(f"LU {shape}", torch.lu, shape, **plain)
        check(f"SVD {shape}", svd, shape)
        check(f"Full SVD {shape}", lambda a: svd(a, False), shape, **plain)
        check(f"QR {shape}", lambda a: qr(a, True) + qr(a, False), shape, **plain)
    check("QR's gradient", lambda a: torch.qr(a)[1].abs(), tall)
    check("Singular values", lambda a: torch.svd(a, compute_uv=False)[1], wide, **plain)
    check("LU without pivots", lu_without_pivots, square, **plain)
    if not IS_RELEASE_1_2:
        check("LU solve", lambda a, b: b.lu_solve(*general(a).lu()), square, columns, **plain)
    for upper in False, True:

        def factor(a, upper=upper):
            return positive(a).cholesky(upper)

        check("Cholesky", factor, square)
        check(
            "Cholesky solve",
            lambda a, b, u=upper: b.cholesky_solve(factor(a), u),
            square,
            columns,
            **plain,
        )
        check(
            "Triangular solve",
            lambda a, b, u=upper: b.triangular_solve(factor(a), u, u)[0],
            square,
            columns,
        )
        check("Symmetric eigenvalues", lambda a, u=upper: symeig(a, u), square)
        if not batch:
            check(
                "Cholesky inverse",
                lambda a, u=upper: factor(a).cholesky_inverse(u),
                square,
                **plain,
            )
    if not batch:
        check("Least squares", lstsq, tall, (24, 3), **plain)
        check("Eigenvalues", eig, (9, 9), **plain)


def check_refusals():
    zeros = torch.zeros(2, 3, 3, device="cuda")
    for operation in torch.inverse, torch.cholesky:
        for matrix in zeros, zeros[0]:
            try:
                operation(matrix)
                failures.append(f"{operation.__name__} of zeros")
            except RuntimeError as error:
                assert "singular" in str(error), error


on_gpu, on_cpu = first_losses("cuda"), first_losses("cpu")
judge("The first three losses", np.abs(on_gpu - on_cpu).max(), 1e-4)
if "--train-only" not in sys.argv:
    judge("With forked workers", np.abs(first_losses("cuda", workers=2) - on_cpu).max(), 1e-4)
    check_layers()
    check_one_rank()
    for shape_of_batch in [()] if IS_RELEASE_1_2 else [(), (5,)]:
        check_linear_algebra(shape_of_batch, torch.float, 1e-4)
        check_linear_algebra(shape_of_batch, torch.double, 1e-9)
    check_refusals()
sys.exit(f"Wrong: {', '.join(failures)}" if failures else 0)
