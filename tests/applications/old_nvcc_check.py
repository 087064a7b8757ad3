"""PyTorch builds an extension and runs it: old_nvcc_check.py SOURCE [NVCC_OPTION]."""

import sys

import torch
from torch.utils import cpp_extension

cpp_extension.load("sums", sys.argv[1:2], extra_cuda_cflags=sys.argv[2:], is_python_module=False)
rows = torch.randint(-99, 99, (500, 256)).float()
error = (torch.ops.lifted.running_sums(rows.cuda()).cpu() - rows.cumsum(1)).abs().max().item()
print(f"Built with {sys.argv[2:] or 'no option'}: off by {error}")
sys.exit(0 if error == 0 else "Wrong")
