"""A custom backward pass in PyTorch, on the task's cases and then on inputs of your own."""

import torch

import refbench


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x.sigmoid()

    @staticmethod
    def backward(context, dy):
        (x,) = context.saved_tensors
        return dy * x.sigmoid() * (1 + x * (-x).sigmoid())


for inputs in (None, [torch.linspace(-5, 5, 128).reshape(4, 32)]):
    report = refbench.check("swish", Swish.apply, backend="torch", inputs=inputs)
    print(report)
    report.raise_on_failure()
