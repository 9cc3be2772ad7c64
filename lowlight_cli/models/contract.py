"""What the tiled runner asks of a model: look at the whole picture once, then restore tiles."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

THUMBNAIL = 128
PATCH = 64


class Overview(Protocol):
    """A whole picture in small, on a 0 to 1 scale. Each part is made when first asked for."""

    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def thumbnail(self) -> Tensor:
        """1 x 3 x THUMBNAIL x THUMBNAIL, whatever the picture's shape."""

    @property
    def patches(self) -> Tensor:
        """N x 3 x PATCH x PATCH at native scale, evenly spread, each from an even pixel."""


@dataclass(frozen=True)
class Look:
    """What the user asked for."""

    denoise: float = 1.0
    brighten: float = 1.0
    layers: bool = False
    exposure: tuple[float, ...] | None = None  # replaces the model's own choice


class Model(nn.Module):
    config: Any
    multiple: int  # tile sides and origins are multiples of this
    halo: int  # how far from a tile's edge its result can be trusted
    tile: int  # the side that runs fastest on a CPU within a modest memory
    layer_names: tuple[str, ...]

    def survey(self, overview: Overview, look: Look) -> Any:
        raise NotImplementedError

    def forward(
        self, tiles: Tensor, context: Any, origins: list[tuple[int, int]]
    ) -> dict[str, Tensor]:
        """N x 3 x H x W fp32 tiles to their "image", and their layers if the look asks for them."""
        raise NotImplementedError


def pack(image: Tensor, cell: int) -> Tensor:
    """`pixel_unshuffle` into channels-last memory, in the precision the layers use.

    Stacking strided planes is several times faster than permuting them.
    """
    device = image.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else image.dtype
    offsets = list(product(range(cell), repeat=2))
    planes = [p[:, y::cell, x::cell] for p in image.to(dtype).unbind(1) for y, x in offsets]
    return torch.stack(planes, 3).permute(0, 3, 1, 2)


def unpack(packed: Tensor, cell: int) -> Tensor:
    """`pixel_shuffle` into fp32, by stacking too."""
    columns = packed.unflatten(1, (-1, cell, cell)).transpose(2, 4).unbind(3)
    return torch.stack(columns, 5).flatten(4).flatten(2, 3).float()


def varying(image: Tensor, block: int = 8) -> Tensor:
    """N x 1 x H/block x W/block: 0 where the picture is exactly flat all around, else 1.

    There is no noise to remove from black borders, blown skies or flat graphics.
    """
    rows = image.unflatten(2, (-1, block))
    high = rows.amax(3).unflatten(3, (-1, block)).amax(4)
    low = rows.amin(3).unflatten(3, (-1, block)).amin(4)
    differs = F.max_pool2d(high, 3, 1, 1) > -F.max_pool2d(-low, 3, 1, 1)
    return differs.any(1, keepdim=True).float()


def restrain_(noise: Tensor, image: Tensor, limit: float, block: int = 8) -> Tensor:
    """None in flat areas, and nowhere more than `limit`."""
    keep = varying(image, block).repeat_interleave(block, 3).unsqueeze(3)
    noise.unflatten(2, (-1, block)).mul_(keep)
    return noise.clamp_(-limit, limit) if limit < math.inf else noise
