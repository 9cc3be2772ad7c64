"""Fconv: rotation-equivariant convolution on a Fourier basis."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.models.convolution import Conv, Role


def fourier_basis(size: int, rotations: int) -> Tensor:
    """Windowed 2-D cosine-plus-sine waves sampled at each rotation: rotations x waves x y x x."""
    axis = torch.arange(size, dtype=torch.float64, device="cpu") - (size - 1) / 2
    y, x = torch.meshgrid(axis, axis, indexing="ij")
    angle = torch.arange(rotations, device="cpu").double().view(-1, 1, 1, 1) * math.tau / rotations
    turned_x, turned_y = x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()
    # The grid's own centred coordinates serve as frequencies: the lowest that span it.
    phase = (x.reshape(-1, 1, 1) * turned_x + y.reshape(-1, 1, 1) * turned_y) * math.tau / size
    window = torch.exp(-2 * (torch.hypot(x, y) - size / 2 + 0.25).clamp(min=0) ** 2)
    return ((phase.cos() + phase.sin()) * window / size).float()


class Fconv(Conv):
    """Channels are fields of `rotations` orientations, which a turn of the image cycles.

    Exact for quarter turns when `rotations` is a multiple of four, approximate in between.
    """

    synthesis: Tensor

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 3,
        role: Role = "inner",
        cell: int = 1,
        *,
        rotations: int,
    ) -> None:
        self.turns_in = 1 if role == "lift" else rotations
        self.turns_out = 1 if role == "output" else rotations
        if inputs % self.turns_in or outputs % self.turns_out:
            raise ValueError(f"widths must be multiples of the {rotations} rotations")
        self.fields_in, self.fields_out = inputs // self.turns_in, outputs // self.turns_out
        self.span = size * cell if role in ("lift", "output") else size
        super().__init__(inputs, outputs, size, role, cell)
        basis = fourier_basis(self.span, rotations)
        if role in ("lift", "output"):
            synthesis = basis.transpose(0, 1)
        else:
            # Output orientation r reads input orientation j through coefficient set j - r.
            same = torch.eye(rotations, device="cpu")
            shifts = torch.stack([same.roll(r, 1) for r in range(rotations)])
            synthesis = torch.einsum("rsj,rbyx->sbrjyx", shifts, basis).flatten(0, 1)
        self.register_buffer("synthesis", synthesis.flatten(1), persistent=False)

    def parameter_shapes(self) -> tuple[tuple[int, int], int]:
        sets = min(self.turns_in, self.turns_out)
        return (self.fields_out, self.fields_in * sets * self.span**2), self.fields_out

    def filters(self) -> Tensor:
        taps = self.weight.view(-1, len(self.synthesis)) @ self.synthesis
        taps = taps.view(self.fields_out, self.fields_in, self.turns_out, self.turns_in, -1)
        taps = taps.permute(0, 2, 4, 1, 3).reshape(
            self.fields_out * self.turns_out, self.span, self.span, -1
        )
        taps = taps.permute(0, 3, 1, 2)
        if self.role == "lift":
            return F.pixel_unshuffle(taps, self.cell)
        if self.role == "output":
            # Each feature spreads its filter over the pixels: a transposed convolution, packed.
            return F.pixel_unshuffle(taps.transpose(0, 1), self.cell).flip(2, 3).transpose(0, 1)
        return taps
