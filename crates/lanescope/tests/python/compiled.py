"""A function under torch.compile, and its gradient, which must agree with the CPU."""

import torch


def loss(x, weights):
    return torch.nn.functional.gelu(x @ weights).softmax(-1).square().sum()


def gradient(function, x, weights):
    weights = weights.clone().requires_grad_()
    result = function(x, weights)
    result.backward()
    return weights.grad.cpu()


x, weights = torch.randn(48, 32), torch.randn(32, 200) / 4
on_gpu = gradient(torch.compile(loss), x.cuda(), weights.cuda())
torch.testing.assert_close(on_gpu, gradient(loss, x, weights), rtol=1e-3, atol=1e-5)
