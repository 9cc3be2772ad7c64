"""A photo's brightness split into a smooth base and detail, by a guided filter on its thumbnail."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

GRID = 64
RADIUS = 3
EDGE_VARIANCE = 0.25  # of log brightness: more than this in a window is an edge, less is texture


class BaseLayer(NamedTuple):
    """At any resolution, the base is `slope * log_brightness + offset`, with both stretched."""

    slope: Tensor  # N x 1 x GRID x GRID; near 1 at strong edges, so that they get no halo
    offset: Tensor
    floor: Tensor  # N x 1 x 1 x 1; keeps the logarithm of noisy blacks in bounds


def log_brightness(image: Tensor, floor: Tensor) -> Tensor:
    return (image.mean(1, keepdim=True).clamp(min=0) + floor).log()


def _window_mean(grid: Tensor) -> Tensor:
    for kernel, padding in (((2 * RADIUS + 1, 1), (RADIUS, 0)), ((1, 2 * RADIUS + 1), (0, RADIUS))):
        grid = F.avg_pool2d(grid, kernel, 1, padding, count_include_pad=False)
    return grid


def base_layer(thumbnail: Tensor, floor: Tensor | None = None) -> BaseLayer:
    if floor is None:
        floor = 0.2 * thumbnail.mean((1, 2, 3), keepdim=True) + 0.004
    guide = log_brightness(thumbnail, floor)
    moments = F.adaptive_avg_pool2d(torch.cat([guide, guide.square()], 1), GRID)
    mean, square = _window_mean(moments).split(1, 1)
    variance = (square - mean.square()).clamp(min=0)
    slope = variance / (variance + EDGE_VARIANCE)
    return BaseLayer(_window_mean(slope), _window_mean(mean - slope * mean), floor)
