"""A Triton matrix product with autotuning, which must agree with the CPU."""

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"TILE": tile}) for tile in (32, 64)], key=["size"])
@triton.jit
def product(a, b, c, size, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, 32):
        inner = start + tl.arange(0, 32)
        left = tl.load(a + rows * size + inner[None, :])
        right = tl.load(b + inner[:, None] * size + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * size + columns, total)


SIZE = 128
a, b = torch.randint(-4, 5, (2, SIZE, SIZE)).half()
c = torch.empty(SIZE, SIZE, device="cuda")
for _ in range(2):
    product[lambda chosen: [SIZE // chosen["TILE"]] * 2](a.cuda(), b.cuda(), c, SIZE)
assert torch.equal(c.cpu(), a.float() @ b.float())
