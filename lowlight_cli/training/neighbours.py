"""Neighbour sub-sampling (DEnet's eq. 5): two noisy views of a scene from one photo."""

from collections.abc import Callable

import torch
from numpy.random import Generator
from torch import Tensor

REGULARISER = 2.0
# The ordered pairs of adjacent pixels in a 2 x 2 cell, numbered row by row.
ADJACENT = ((0, 1), (0, 2), (1, 3), (2, 3), (1, 0), (2, 0), (3, 1), (3, 2))


class Neighbours:
    """One random choice of pixels, which can be applied to several pictures of one shape."""

    def __init__(self, like: Tensor, rng: Generator) -> None:
        count, _, height, width = like.shape
        choice = rng.integers(len(ADJACENT), size=(count, 1, height // 2, width // 2))
        self.picks = torch.tensor(ADJACENT)[torch.from_numpy(choice)].to(like.device)

    def __call__(self, images: Tensor) -> tuple[Tensor, Tensor]:
        cells = images.unfold(2, 2, 2).unfold(3, 2, 2).flatten(4)
        pair = cells.gather(4, self.picks.expand(-1, images.shape[1], -1, -1, -1))
        return pair[..., 0].contiguous(), pair[..., 1].contiguous()


def neighbour_pair(
    photos: Tensor, find_noise: Callable[[Tensor], Tensor], rng: Generator, regulariser: float
) -> tuple[Tensor, Tensor]:
    """One sub-image, and the other as its target.

    Neighbours differ in content too, and the full-size result says by how much. Moving the target
    part of that way is the same as adding eq. 14 with the weight `regulariser`.
    """
    neighbours = Neighbours(photos, rng)
    first, second = neighbours(photos)
    if not regulariser:
        return first, second
    with torch.no_grad():
        whole_first, whole_second = neighbours(photos - find_noise(photos))
    return first, second + regulariser / (1 + regulariser) * (whole_first - whole_second)
