"""The look at a whole plane that comes before its tiles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.inference.levels import Levels, subsampled
from lowlight_cli.models.contract import PATCH, THUMBNAIL

# Patches along each side: more for a larger picture, within these bounds.
FEWEST_PATCHES, MOST_PATCHES, PIXELS_A_PATCH = 4, 6, 256


@dataclass(frozen=True, eq=False)
class PlaneOverview:
    plane: np.ndarray
    levels: Levels
    device: torch.device

    @property
    def size(self) -> tuple[int, int]:
        return self.plane.shape[0], self.plane.shape[1]

    @cached_property
    def thumbnail(self) -> Tensor:
        sample = subsampled(self.plane, 6 * THUMBNAIL)[None].copy()
        # On the CPU, because Apple's GPUs pool only by whole factors.
        unit = self.levels.to_unit(sample, torch.device("cpu"))
        return F.adaptive_avg_pool2d(unit, THUMBNAIL).to(self.device)

    @cached_property
    def patches(self) -> Tensor:
        rows, columns = map(_starts, self.size)
        patches = [
            padded(self.plane[top : top + PATCH, left : left + PATCH], (PATCH, PATCH))
            for top in rows
            for left in columns
        ]
        return self.levels.to_unit(np.stack(patches), self.device)


def _starts(length: int) -> list[int]:
    """The same from either end, so that a turned picture gives the same patches, turned.

    Like tiles they start on even pixels, so a camera's mosaic lies the same way in all of them.
    """
    last = max(length - PATCH, 0) // 2 * 2
    count = min(max(length // PIXELS_A_PATCH, FEWEST_PATCHES), MOST_PATCHES, -(-length // PATCH))
    pairs = -(-count // 2)
    near = [last * (2 * index + 1) // (8 * pairs) * 2 for index in range(pairs)]
    return sorted({*near, *(last - start for start in near)})


def padded(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Mirrored at the far edges up to `shape`."""
    missing = [(0, wanted - has) for wanted, has in zip(shape, pixels.shape[:2], strict=True)]
    return pixels if pixels.shape[:2] == shape else np.pad(pixels, [*missing, (0, 0)], "symmetric")
