"""PyTorch's own list of operations, forward and backward, on the GPU against the CPU."""

import itertools
import os
import sys
import types
import unittest
import warnings

import torch

TOLERANCES = {torch.float32: 2e-4, torch.int64: 0, torch.float16: 2e-2, torch.float64: 1e-8}
# Their results are random or undefined.
LEFT_OUT = ("empty", "rand", "bernoulli", "dropout", "multinomial", "normal", "rrelu", "fractional")
LEFT_OUT += (
    "lowrank",
    "jiterator",
    "resize",
    "uniform",
    "scaled_dot_product",
    "as_strided_scatter",
)


def moved(value, device):
    """The CPU has few operations in half precision."""
    if isinstance(value, dict):
        return {key: moved(each, device) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(moved(each, device) for each in value)
    if not torch.is_tensor(value):
        return value
    dtype = torch.float32 if value.dtype == torch.float16 and device == "cpu" else value.dtype
    return value.detach().to(device, dtype, copy=True).requires_grad_(value.requires_grad)


def results_on(device, operation, sample):
    arguments, keywords = moved(([sample.input, *sample.args], sample.kwargs), device)
    # A factorization is defined only up to signs, which this takes out.
    results = sample.output_process_fn_grad(operation(*arguments, **keywords))
    results = list(filter(torch.is_tensor, results if isinstance(results, tuple) else [results]))
    results = [each if each.layout == torch.strided else each.to_dense() for each in results]
    for result in results:
        if result.requires_grad:
            weights = torch.arange(result.numel()).remainder(5).view(result.shape) / 4 + 1
            result.backward(weights.to(result), retain_graph=True)
    results += [each.grad for each in filter(torch.is_tensor, arguments) if each.grad is not None]
    return [each.detach().cpu() for each in results if each.layout == torch.strided]


def verdict_on(operation, dtype):
    backward = operation.supports_autograd and dtype.is_floating_point
    backward = backward and dtype in operation.supported_backward_dtypes("cuda")
    samples = list(itertools.islice(operation.sample_inputs("cpu", dtype, backward), 40))
    verdict = "untried"
    for sample in samples[:: len(samples) // 4 + 1]:
        try:
            expected = results_on("cpu", operation, sample)
        except Exception:
            continue
        for place, found in enumerate(results_on("cuda", operation, sample)):
            right = expected[place].to(found.dtype)
            if found.shape != right.shape:
                return f"differs in the shape of result {place}"
            if found.dtype in (torch.float16, torch.bfloat16, torch.complex32):
                wide = torch.complex64 if found.is_complex() else torch.float32
                found, right = found.to(wide), right.to(wide)
            limit = max(
                TOLERANCES[dtype],
                TOLERANCES.get(found.real.dtype if found.is_complex() else found.dtype, 0),
            )
            wrong = ~torch.isclose(found, right, limit, limit, equal_nan=True)
            if wrong.any():
                examples = f"{found[wrong][:3].tolist()} for {right[wrong][:3].tolist()}"
                return f"differs in {wrong.sum()} of {wrong.numel()} of result {place}: {examples}"
            verdict = "agrees"
    return verdict


def check_all(claims):
    # PyTorch's tests need it, but its list of operations does not.
    sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    operations = [each for each in op_db if not any(word in each.name for word in LEFT_OUT)]
    for number, (dtype, operation) in enumerate(itertools.product(TOLERANCES, operations)):
        if dtype not in operation.supported_dtypes("cuda"):
            continue
        try:
            os.mkdir(f"{claims}/{number}")
        except FileExistsError:
            continue
        torch.manual_seed(number)
        print(
            f"{number} {operation.name}.{operation.variant_test_name} {dtype}: ", end="", flush=True
        )
        try:
            print(verdict_on(operation, dtype), flush=True)
        except Exception as error:
            print("fails: " + " ".join(str(error).split())[:160], flush=True)
            torch.cuda.synchronize()  # ends this worker if its context is lost
    return True
