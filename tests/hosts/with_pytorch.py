"""Convolves with PyTorch's cuDNN 9 and with a cuDNN 7 shim in one process.

Usage: with_pytorch.py shim|torch, naming which of the two loads its cuDNN first.
"""

import ctypes
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_void_p

cudnn = ctypes.CDLL("libcudnn.so.7")


def call(name, *arguments):
    status = getattr(cudnn, "cudnn" + name)(*arguments)
    assert status == 0, f"cudnn{name} returned {status}"


def create(kind=""):
    made = c_void_p()
    call("Create" + kind, byref(made))
    return made


def convolve_as_old_host(x, w, y):
    x_desc, y_desc = create("TensorDescriptor"), create("TensorDescriptor")
    w_desc, conv = create("FilterDescriptor"), create("ConvolutionDescriptor")
    call("SetTensor4dDescriptor", x_desc, 0, 0, *x.shape)
    call("SetTensor4dDescriptor", y_desc, 0, 0, *y.shape)
    call("SetFilter4dDescriptor", w_desc, 0, 0, *w.shape)
    call("SetConvolution2dDescriptor", conv, 1, 1, 1, 1, 1, 1, 1, 0)
    handle, algo, no_bytes = create(), c_int(), c_size_t(0)
    call(
        "GetConvolutionForwardAlgorithm",
        handle,
        x_desc,
        w_desc,
        conv,
        y_desc,
        0,
        no_bytes,
        byref(algo),
    )
    inputs = x_desc, c_void_p(x.data_ptr()), w_desc, c_void_p(w.data_ptr())
    output = byref(c_float(0)), y_desc, c_void_p(y.data_ptr())
    call(
        "ConvolutionForward",
        handle,
        byref(c_float(1)),
        *inputs,
        conv,
        algo,
        None,
        no_bytes,
        *output,
    )
    return y


def main():
    if sys.argv[1] == "shim":
        create("TensorDescriptor")
    import torch

    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    x, w = torch.randn(4, 32, 12, 12), torch.randn(16, 32, 3, 3)
    expected = torch.conv2d(x.double(), w.double(), padding=1)
    x, w = x.cuda(), w.cuda()

    def by_torch():
        return torch.cudnn_convolution(x, w, (1, 1), (1, 1), (1, 1), 1, False, False, False)

    def by_shim():
        return convolve_as_old_host(x, w, x.new_empty(expected.shape))

    order = [by_shim, by_torch] if sys.argv[1] == "shim" else [by_torch, by_shim]
    for convolve in order * 2:
        error = (convolve().cpu() - expected).norm() / expected.norm()
        assert error < 5e-5, f"{convolve.__name__} is off by {error}"
    assert cudnn.cudnnGetVersion() == 7605
    assert torch.backends.cudnn.version() >= 90000


main()
