"""CuPy 12 on the GPU against NumPy and SciPy."""

import sys
import types

import cupy
import cupyx.scipy.linalg
import cupyx.scipy.ndimage
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg
import numpy as np
import scipy.linalg
import scipy.ndimage
import scipy.sparse
import scipy.sparse.linalg

ON_CPU = types.SimpleNamespace(np=np, scipy=scipy, sparse=scipy.sparse)
ON_GPU = types.SimpleNamespace(np=cupy, scipy=cupyx.scipy, sparse=cupyx.scipy.sparse)
random = np.random.RandomState(0)
failures = []


def dense(value):
    return cupy.asnumpy(value.toarray() if hasattr(value, "toarray") else value)


def judge(name, compute, expected, limit):
    try:
        error = np.linalg.norm(np.ravel(dense(compute()) - expected)) / np.linalg.norm(expected)
    except Exception as failure:
        name, error = f"{name} ({failure!r})", np.nan
    print(f"{name}: off by {error:.1e}", flush=True)
    if not error <= limit:
        failures.append(name)


def compare(name, operation, *inputs):
    """The operation is given one of the two sets of modules, and then the inputs."""
    kind = inputs[0].dtype
    expected = np.ravel(dense(operation(ON_CPU, *inputs)))

    def compute():
        return operation(ON_GPU, *map(cupy.asarray, inputs)).ravel()

    judge(f"{name}, {kind}", compute, expected, 2e-4 if kind.char in "fF" else 1e-9)


def draw(kind, *shape):
    imaginary = 1j * random.randn(*shape) if kind in "FD" else 0
    return (random.randn(*shape) + imaginary).astype(kind)


def check_sparse(kind):
    a = draw(kind, 300, 300) * (random.rand(300, 300) < 0.05)
    x, b = draw(kind, 300), draw(kind, 300, 7)
    solvable = (a + 20 * np.eye(300)).astype(kind)
    for layout in "csr_matrix", "csc_matrix", "coo_matrix":

        def times(on, a, other, layout=layout):
            return getattr(on.sparse, layout)(a) @ other

        compare(f"{layout} times a vector", times, a, x)
        compare(f"{layout} times a matrix", times, a, b)

    def with_csr(name, operation, matrix, *others):
        def on_dense(on, matrix, *rest):
            result = operation(on, on.sparse.csr_matrix(matrix), *rest)
            return result.toarray() if hasattr(result, "toarray") else result

        compare(name, on_dense, matrix, *others)

    with_csr("Sparse sum", lambda on, m: m + m.T, a)
    with_csr("Sparse product", lambda on, m: m @ m, a)
    with_csr("Conversions", lambda on, m: m.tocsc().tocoo().tocsr(), a)
    for lower, part in (True, np.tril), (False, np.triu):

        def solve(on, m, right, lower=lower):
            return on.sparse.linalg.spsolve_triangular(m, right, lower=lower)

        with_csr(f"Triangular solve, lower={lower}", solve, part(solvable), b)
        with_csr(f"Triangular solve of a vector, lower={lower}", solve, part(solvable), x)
    for form in "NTH":

        def solve_by_lu(on, m, right, form=form):
            return on.sparse.linalg.splu(m.tocsc()).solve(right, form)

        with_csr(f"Sparse LU, {form}", solve_by_lu, solvable, b)
    with_csr("Sparse solve", lambda on, m, v: on.sparse.linalg.spsolve(m, v), solvable, x)


def check_dense(kind):
    a, b = draw(kind, 60, 60), draw(kind, 60, 4)
    positive = (a @ a.conj().T + 60 * np.eye(60)).astype(kind)
    compare("Sum", lambda on, v: v.sum(), 1 + draw(kind, 100000))
    compare("Running sum", lambda on, v: v.cumsum(), 1 + draw(kind, 100000))
    compare("Product", lambda on, m: m @ m, a)
    compare("Batched product", lambda on, m: m @ m, draw(kind, 5, 20, 20))
    compare("FFT", lambda on, m: on.np.fft.fft2(m), a)
    compare("Solve", lambda on, m, right: on.np.linalg.solve(m, right), positive, b)
    compare("Inverse", lambda on, m: on.np.linalg.inv(m), positive)
    compare("Cholesky", lambda on, m: on.np.linalg.cholesky(m), positive)
    compare("QR", lambda on, m: abs(on.np.linalg.qr(m)[1]), a)
    compare("SVD", lambda on, m: on.np.linalg.svd(m)[1], a)
    compare("Eigenvalues", lambda on, m: on.np.linalg.eigh(m)[0], positive)
    if kind in "fd":
        compare("Sort", lambda on, v: on.np.sort(v), draw(kind, 100000))
        compare("Extremes", lambda on, v: v.max() * v.argmin(), draw(kind, 100000))
        compare("Real FFT and back", lambda on, m: on.np.fft.irfft2(on.np.fft.rfft2(m) ** 2), a)
        compare("Filter", lambda on, m: on.scipy.ndimage.gaussian_filter(m, 2), a)


for kind_of_number in "fdFD":
    # An error that the sparse calls leave pending would spoil the sums.
    check_sparse(kind_of_number)
    check_dense(kind_of_number)
judge("The spread of random numbers", lambda: cupy.random.randn(10**6).std(), [1.0], 1e-2)
with open("/proc/self/maps") as maps:
    runtimes = {line.split()[-1] for line in maps if "libcudart.so.10" in line}
assert runtimes and all("cudnn-shim" in path for path in runtimes), runtimes
sys.exit(f"Wrong: {', '.join(failures)}" if failures else 0)
