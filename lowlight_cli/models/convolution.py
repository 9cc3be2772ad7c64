"""Convolutions whose filters are a matrix of parameters: plain taps, or Fconv coefficients."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# "lift" reads an image and "output" writes one; "down" and "up" halve and double the grid.
Role = Literal["lift", "inner", "down", "up", "output"]


class Conv(nn.Module):
    """A plain convolution. Its weight is stored as a matrix, which is what Muon optimises.

    An image reaches a "lift" layer, and leaves an "output" layer, with each `cell` x `cell`
    block of pixels packed into channels.
    """

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, role: Role = "inner", cell: int = 1
    ) -> None:
        super().__init__()
        self.size, self.role, self.cell = size, role, cell
        self.inputs = inputs * cell**2 if role == "lift" else inputs
        self.outputs = outputs * cell**2 if role == "output" else outputs
        self.stride = 2 if role in ("down", "up") else 1
        self.padding = (size - 1) // 2
        shape, biases = self.parameter_shapes()
        fan_in = self.inputs * (1 if role == "up" else size**2)
        self.weight = nn.Parameter(torch.randn(shape) / math.sqrt(fan_in))
        self.bias = nn.Parameter(torch.zeros(biases))

    def parameter_shapes(self) -> tuple[tuple[int, int], int]:
        return (self.outputs, self.size**2 * self.inputs), self.outputs

    def filters(self) -> Tensor:
        """Outputs x inputs x size x size."""
        return self.weight.view(self.outputs, self.size, self.size, -1).permute(0, 3, 1, 2)

    def biases(self) -> Tensor:
        return self.bias.repeat_interleave(self.outputs // len(self.bias))

    def forward(self, x: Tensor) -> Tensor:
        if self.role == "up":
            return F.conv_transpose2d(x, self.filters().transpose(0, 1), self.biases(), self.stride)
        return F.conv2d(x, self.filters(), self.biases(), self.stride, self.padding)

    def expanded(self) -> nn.Module:
        """The same layer with its filters worked out once, for inference."""
        kind = nn.ConvTranspose2d if self.role == "up" else nn.Conv2d
        # Not on the "meta" device, where initialising imports sympy: a quarter of a second.
        with torch.random.fork_rng(devices=[]):
            layer = kind(self.inputs, self.outputs, self.size, self.stride, self.padding)
        filters = self.filters().transpose(0, 1) if self.role == "up" else self.filters()
        layer.weight = nn.Parameter(filters.contiguous(memory_format=torch.channels_last))
        layer.bias = nn.Parameter(self.biases())
        return layer


def zeroed(layer: Conv) -> Conv:
    """A residual path that ends in this layer starts as the identity."""
    nn.init.zeros_(layer.weight)
    return layer


@torch.no_grad()
def expand_filters(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, Conv):
            setattr(module, name, child.expanded())
        else:
            expand_filters(child)
