"""What every source of training crops hands to every objective."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Pictures are N x 3 x H x W, 0 to 1; the rest is N x 1 x 1 x 1."""

    noisy: Tensor
    unbiased: Tensor  # the same exposure, without the bias of clipping where that is known
    fresh_noise: Tensor  # an independent draw like the noise in `noisy`
    level: Tensor  # the noise's standard deviation
    correlated: Tensor  # between neighbouring pixels
    channels_independent: Tensor
    second: Tensor | None = None  # another noisy exposure of the scene
    scene: Tensor | None = None  # what the simulator started from; no denoiser looks at it
    spacing: int = 2  # how far apart correlated pixels must be to count as independent

    @property
    def simulated(self) -> bool:
        return self.scene is not None

    def to(self, device: torch.device) -> Batch:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        moved: dict[str, Any] = {k: v.to(device) for k, v in values.items() if torch.is_tensor(v)}
        return replace(self, **moved)


Batches = Callable[[Generator], Batch]


def pictures(arrays: list[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.stack([array.transpose(2, 0, 1) for array in arrays])).contiguous()


def per_picture(values: list[float] | list[bool]) -> Tensor:
    return torch.tensor(values).view(-1, 1, 1, 1)


def random_window(rng: Generator, image: np.ndarray, side: int) -> np.ndarray:
    """A square view of `image`, turned and mirrored at random."""
    top, left = (rng.integers(length - side + 1) for length in image.shape[:2])
    window = np.rot90(image[top : top + side, left : left + side], int(rng.integers(4)))
    return window[::-1] if rng.random() < 0.5 else window


def random_crops(rng: Generator, photos: list[np.ndarray], count: int, side: int) -> Tensor:
    """From 8-bit photos."""
    chosen = rng.integers(len(photos), size=count)
    return pictures([random_window(rng, photos[index], side) for index in chosen]) / 255
