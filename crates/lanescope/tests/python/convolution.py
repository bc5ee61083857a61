"""A convolution, and attention in bfloat16: PyTorch would give both to cuDNN."""

import sys

import torch
from torch.nn.functional import conv2d, scaled_dot_product_attention

torch.backends.cudnn.enabled = sys.argv[1] == "cudnn"

image, weights = torch.randn(1, 2, 8, 8), torch.randn(3, 2, 3, 3)
torch.testing.assert_close(conv2d(image.cuda(), weights.cuda()).cpu(), conv2d(image, weights))

x = torch.randn(1, 2, 32, 64).bfloat16()
with torch.cuda.nvtx.range("attention"):
    on_gpu = scaled_dot_product_attention(*[x.cuda()] * 3).cpu()
torch.testing.assert_close(on_gpu, scaled_dot_product_attention(x, x, x), rtol=0.05, atol=0.05)
