"""Fresh noise like a photo's own, drawn in two ways. Pictures are 3 x H x W.

`fitted_noise` has only what second differences prove, so it misses blotches and errs low.
`copied_noise` has everything that flat areas hold, faint texture included, so it errs high.
"""

import math

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.models.noise_estimate import BLOCK, TINY, NoiseEstimate, blocks_of

SAMPLES, SAMPLES_A_DRAW = 32, 8


def _spread(image: Tensor, measured: NoiseEstimate) -> Tensor:
    """Each pixel's own brightness sets it, which makes up for the long tail of shot noise."""
    return measured.variance_at(image.mean(-3, keepdim=True)).sqrt()


def fitted_noise(image: Tensor, measured: NoiseEstimate, rng: Generator) -> Tensor:
    """With the measured level at each brightness, and the measured correlations."""
    _, height, width = image.shape
    white = torch.from_numpy(rng.standard_normal((4, height + 2, width + 2), "float32"))
    shared = min(max(measured.channel_correlation, 0.0), 1.0)
    noise = math.sqrt(shared) * white[:1] + math.sqrt(1 - shared) * white[1:]
    # [t, 1, t] gives neighbours a correlation of 2t / (1 + 2t^2), which peaks near 0.7.
    correlation = min(max(measured.neighbour_correlation, 1e-4), 0.7)
    tap = (1 - math.sqrt(1 - 2 * correlation**2)) / (2 * correlation)
    noise = noise[:, 1:-1] + tap * (noise[:, 2:] + noise[:, :-2])
    noise = noise[..., 1:-1] + tap * (noise[..., 2:] + noise[..., :-2])
    return noise / (1 + 2 * tap**2) * _spread(image, measured)


def grain_samples(patches: Tensor, measured: NoiseEstimate) -> Tensor:
    """The flattest blocks, in units of the measured noise and tapered to serve as filters."""
    blocks = blocks_of(patches)
    means = blocks.mean((2, 3), keepdim=True)
    grain = (blocks - means) / (_spread(means, measured) + TINY)
    structure = F.avg_pool2d(grain.mean(1, keepdim=True), 4).square().mean((1, 2, 3))
    # A block with far less than the measured noise is partly blown, black or painted.
    structure[grain.square().mean((1, 2, 3)) < 0.5] = math.inf
    flattest = structure.argsort()[: min(SAMPLES, len(blocks) // 4 + 1)]
    taper = torch.sin((torch.arange(BLOCK) + 0.5) * math.pi / BLOCK)
    return grain[flattest] * torch.outer(taper, taper) / taper.square().sum()


def copied_noise(image: Tensor, measured: NoiseEstimate, grain: Tensor, rng: Generator) -> Tensor:
    """White noise filtered by samples of `grain` takes on their spectrum and their colours.

    The samples are laid only on even pixels, so it keeps the pattern of a camera's mosaic too.
    """
    size = image.shape[1:]
    chosen = torch.from_numpy(rng.integers(len(grain), size=SAMPLES_A_DRAW))
    filters = torch.fft.rfft2(grain[chosen], size)
    white = torch.zeros(SAMPLES_A_DRAW, 1, *size)
    even = white[..., ::2, ::2]
    even += 2 * torch.from_numpy(rng.standard_normal(even.shape, "float32"))
    noise: Tensor = torch.fft.irfft2((filters * torch.fft.rfft2(white)).sum(0), size)
    return noise / math.sqrt(SAMPLES_A_DRAW) * _spread(image, measured)
