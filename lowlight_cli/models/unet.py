"""The U-Net behind every denoiser and REFnet, with plain or rotation-equivariant layers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight_cli.models.convolution import Conv, zeroed
from lowlight_cli.models.fconv import Fconv

Layer = Callable[..., Conv]


@dataclass(frozen=True)
class UNetShape:
    cell: int  # side of the block of pixels packed into one position
    widths: tuple[int, ...]  # one for each level, finest first
    depths: tuple[int, ...]  # blocks at each level on the way down
    # Noise2Noise's layout when set: max-pooling, nearest upsampling, and skips concatenated into
    # a decoder of this width. Otherwise strided layers, residual blocks and added skips.
    decoder_width: int = 0
    head: tuple[int, ...] = ()

    @property
    def multiple(self) -> int:
        return self.cell << (len(self.widths) - 1)


class Residual(nn.Module):
    def __init__(self, layer: Layer, width: int, hidden: int) -> None:
        super().__init__()
        self.first, self.second = layer(width, hidden), layer(hidden, width)
        self.second.weight.data *= 0.3

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(x)


def chain(layer: Layer, *widths: int) -> nn.Sequential:
    steps = (nn.Sequential(layer(a, b), nn.LeakyReLU(0.1, True)) for a, b in pairwise(widths))
    return nn.Sequential(*steps)


class AddedSkip(nn.Module):
    def __init__(self, layer: Layer, coarse: int, fine: int) -> None:
        super().__init__()
        self.up, self.block = layer(coarse, fine, 2, "up"), Residual(layer, fine, fine)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.block(self.up(x).add_(skip))


class JoinedSkip(nn.Module):
    def __init__(self, layer: Layer, coarse: int, fine: int, *widths: int) -> None:
        super().__init__()
        self.block = chain(layer, coarse + fine, *widths)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.block(torch.cat([F.interpolate(x, scale_factor=2.0), skip], 1))


class UNet(nn.Module):
    """Packed image in, packed correction out. It starts at zero."""

    def __init__(self, shape: UNetShape, rotations: int = 1) -> None:
        super().__init__()
        self.shape = shape
        layer: Layer = Conv if rotations == 1 else partial(Fconv, rotations=rotations)
        widths, decoder = shape.widths, shape.decoder_width
        self.stem = layer(3, widths[0], 3, "lift", shape.cell)
        self.levels, self.rises = nn.ModuleList(), nn.ModuleList()
        for level, (width, depth) in enumerate(zip(widths, shape.depths, strict=True)):
            finer = widths[max(level - 1, 0)]
            down: nn.Module = nn.Identity()
            if decoder:
                down = nn.MaxPool2d(2) if level else nn.LeakyReLU(0.1)
                self.levels.append(nn.Sequential(down, *chain(layer, finer, *[width] * depth)))
            else:
                down = layer(finer, width, 2, "down") if level else down
                blocks = (Residual(layer, width, width) for _ in range(depth))
                self.levels.append(nn.Sequential(down, *blocks))
        width = widths[-1]
        for level in reversed(range(len(widths) - 1)):
            if decoder:
                through = (decoder, decoder) if level else shape.head
                self.rises.append(JoinedSkip(layer, width, widths[level], *through))
                width = through[-1]
            else:
                self.rises.append(AddedSkip(layer, width, widths[level]))
                width = widths[level]
        self.head = zeroed(layer(width, 3, 3, "output", shape.cell))

    def encode(self, packed: Tensor) -> list[Tensor]:
        """The features of each level, finest first."""
        x, features = self.stem(packed), []
        for level in self.levels:
            x = level(x)
            features.append(x)
        return features

    def decode(self, features: list[Tensor]) -> Tensor:
        x = features.pop()
        for rise in self.rises:
            x = rise(x, features.pop())
        return self.head(x)

    def forward(self, packed: Tensor) -> Tensor:
        return self.decode(self.encode(packed))
