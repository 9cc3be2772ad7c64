"""Which way round to show a network the pattern that a camera's colour filters leave in noise.

The networks learn from one layout of the 2 x 2 Bayer cell and make use of it. Cameras have four,
which are quarter turns of each other, and cropping or turning a photo changes its layout.
"""

from collections.abc import Callable

import torch
from torch import Tensor

# How far the cell's sites must differ in roughness, as a share of their mean. Developed raw files
# are near 0.6, and camera JPEGs under 0.1, where trying the turns would only cost time.
FAINTEST_PATTERN = 0.12
TRIED_PATCHES = 4


def turned(images: Tensor, turns: int) -> Tensor:
    return images.rot90(turns, (-2, -1)).contiguous() if turns else images


def _roughness(images: Tensor) -> Tensor:
    """How far each inner pixel stands out from its four neighbours."""
    across = images[..., 1:-1, 2:] + images[..., 1:-1, :-2]
    down = images[..., 2:, 1:-1] + images[..., :-2, 1:-1]
    return images[..., 1:-1, 1:-1].sub(across + down, alpha=0.25).abs_()


def _sites(patches: Tensor) -> tuple[Tensor, Tensor]:
    """Each patch's roughness, as channels x the cell's four sites, and the pattern they share."""
    cells = _roughness(patches).unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
    sites = cells.mean((2, 4)).flatten(2)
    # Each patch counts alike, so that a few sharp edges cannot drown the noise.
    return sites, (sites / (sites.mean(2, keepdim=True) + 1e-12)).mean(0)


def shows_mosaic(patches: Tensor) -> bool:
    """`patches` start on even pixels."""
    _, pattern = _sites(patches)
    return bool((pattern.amax(1) - pattern.amin(1)).max() > FAINTEST_PATTERN * pattern.mean())


def best_turns(find_noise: Callable[[Tensor], Tensor], patches: Tensor) -> int:
    """The quarter turns after which the least grain is left.

    Only trying tells: whether red is roughest at its own site or at blue's depends on the demosaic.
    """
    if not shows_mosaic(patches):
        return 0
    sites, pattern = _sites(patches)
    clearness = (sites * (pattern - pattern.mean(1, keepdim=True))).sum((1, 2))
    tried = patches[clearness.argsort(descending=True)[:TRIED_PATCHES]]
    shown = torch.cat([turned(tried, turns) for turns in range(4)])
    return int(_roughness(shown - find_noise(shown)).reshape(4, -1).mean(1).argmin())
