"""Runs a pass of a convolution on PyTorch's tensors, through any cuDNN from 7 on."""

import ctypes

import torch

# The word in each function's name, and the order of x, w and y in its arguments.
PASSES = [("Forward", (0, 1, 2)), ("BackwardData", (1, 2, 0)), ("BackwardFilter", (0, 2, 1))]
FMA_MATH = 3


class Library:
    def __init__(self, path):
        self.calls = ctypes.CDLL(path)
        self.calls.cudnnGetVersion.restype = ctypes.c_size_t
        self.handle = ctypes.c_void_p()
        assert self.calls.cudnnCreate(ctypes.byref(self.handle)) == 0

    def made(self, kind, *settings):
        made = ctypes.c_void_p()
        assert getattr(self.calls, f"cudnnCreate{kind}Descriptor")(ctypes.byref(made)) == 0
        words = [(ctypes.c_int * len(x))(*x) if isinstance(x, tuple) else x for x in settings]
        assert getattr(self.calls, f"cudnnSet{kind}NdDescriptor")(made, *words) == 0
        return made


class Pass:
    """`window` has the strides, the pads and the dilations. The math is plain FP32."""

    def __init__(self, library, index, tensors, window):
        self.library, self.tensors = library, tensors
        self.word, self.order = PASSES[index]
        x, w, y = tensors
        described = [
            library.made("Tensor", 0, x.dim(), tuple(x.shape), x.stride()),
            library.made("Filter", 0, 0, w.dim(), tuple(w.shape)),
            library.made("Tensor", 0, y.dim(), tuple(y.shape), y.stride()),
        ]
        strides, pads, dilations = window
        settings = library.made("Convolution", len(pads), pads, strides, dilations, 1, 0)
        if library.calls.cudnnGetVersion() >= 8000:
            assert library.calls.cudnnSetConvolutionMathType(settings, FMA_MATH) == 0
        first, second, last = (described[i] for i in self.order)
        self.descriptors = first, second, settings, last

    def ask(self, what, *rest):
        call = getattr(self.library.calls, f"cudnnGetConvolution{self.word}{what}")
        return call(self.library.handle, *self.descriptors, *rest) == 0

    def choice_within(self, limit):
        chosen = ctypes.c_int()
        assert self.ask("Algorithm", 2, ctypes.c_size_t(limit), ctypes.byref(chosen))
        return chosen.value

    def workspace_of(self, algorithm):
        """None if it is refused."""
        size = ctypes.c_size_t()
        return size.value if self.ask("WorkspaceSize", algorithm, ctypes.byref(size)) else None

    def run(self, algorithm):
        workspace = torch.empty(self.workspace_of(algorithm), dtype=torch.uint8, device="cuda")
        a, b, result = (self.tensors[i] for i in self.order)
        result = torch.empty_like(result)
        first, second, settings, last = self.descriptors
        one, zero = (ctypes.byref(ctypes.c_float(value)) for value in (1, 0))
        at = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (a, b, workspace, result)]
        inputs = self.library.handle, one, first, at[0], second, at[1], settings, algorithm
        rest = at[2], ctypes.c_size_t(len(workspace)), zero, last, at[3]
        assert getattr(self.library.calls, f"cudnnConvolution{self.word}")(*inputs, *rest) == 0
        return result
