"""A forward and a backward shader as one differentiable PyTorch operation: python examples/autograd/autograd.py"""

import functools
from pathlib import Path

import torch

import shdr

TYPES = {torch.float32: "float", torch.float64: "double"}


@functools.cache
def shader(name, dtype):
    return shdr.load(Path(__file__).parent / f"{name}.comp", defines={"REAL": TYPES[dtype]})


class RmsNorm(torch.autograd.Function):
    """Gradients are off in both methods, so the shaders may take tensors that require one."""

    @staticmethod
    def forward(ctx, x, weight, epsilon=1e-6):
        y, scale = x.new_empty(x.shape), x.new_empty(x.shape[:-1])
        shader("forward", x.dtype).over(scale.numel())(x, weight, y, scale, epsilon=epsilon)
        ctx.save_for_backward(x, weight, scale)
        return y

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, dy):
        x, weight, scale = ctx.saved_tensors
        dx, dweight = x.new_empty(x.shape), weight.new_empty(weight.shape)
        shader("backward", x.dtype).over(max(scale.numel(), weight.numel()))(x, weight, scale, dy, dx, dweight)
        return dx, dweight, None


def main():
    torch.manual_seed(0)
    # gradcheck compares the backward shader with finite differences of the forward one, which need doubles.
    x, weight = (torch.randn(*shape, dtype=torch.float64, requires_grad=True) for shape in ((3, 5), (5,)))
    print("gradcheck passes:", torch.autograd.gradcheck(RmsNorm.apply, (x, weight)))

    x, wanted = torch.randn(256, 8), torch.arange(8.0)
    targets = torch.nn.functional.rms_norm(x, [8], wanted)
    weight = torch.ones(8, requires_grad=True)
    optimiser = torch.optim.SGD([weight], lr=2)
    for _ in range(30):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(RmsNorm.apply(x, weight), targets).backward()
        optimiser.step()
    print("the weights learnt:", [round(each) for each in weight.tolist()])


if __name__ == "__main__":
    main()
