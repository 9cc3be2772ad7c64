"""Batches of a user's own crops, with noise drawn to match what was measured in them."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.models.noise_estimate import NoiseEstimate
from lowlight_cli.training.batch import Batch, per_picture
from lowlight_cli.training.crops import TILE, Crop

INDEPENDENT_BELOW = 0.15
BIAS_BLOCK = 16


def _smoothed(image: Tensor, tap: float) -> Tensor:
    """Filtered by [tap, 1, tap] along both axes, which leaves it 2 pixels smaller."""
    image = image[:, 1:-1] + tap * (image[:, 2:] + image[:, :-2])
    return image[..., 1:-1] + tap * (image[..., 2:] + image[..., :-2])


def noise_like(image: Tensor, measured: NoiseEstimate, rng: Generator) -> Tensor:
    """A draw with the measured level at each brightness, and the measured correlations."""
    _, height, width = image.shape
    white = torch.from_numpy(rng.standard_normal((4, height + 2, width + 2), "float32"))
    shared = min(max(measured.channel_correlation, 0.0), 1.0)
    noise = math.sqrt(shared) * white[:1] + math.sqrt(1 - shared) * white[1:]
    # [t, 1, t] gives neighbours a correlation of 2t / (1 + 2t^2), which peaks near 0.7.
    correlation = min(max(measured.neighbour_correlation, 1e-4), 0.7)
    tap = (1 - math.sqrt(1 - 2 * correlation**2)) / (2 * correlation)
    brightness = F.avg_pool2d(image.mean(0, keepdim=True), 3, 1, 1, count_include_pad=False)
    return _smoothed(noise, tap) / (1 + 2 * tap**2) * measured.variance_at(brightness).sqrt()


def without_bias(noisy: Tensor, denoised: Tensor) -> Tensor:
    """`noisy` with the local brightness of `denoised`.

    Clipping biases noise, and nothing in noisy photos reveals that. The starting model learnt to
    undo it from the simulator, and would unlearn that from an uncorrected target.
    """
    shift = F.avg_pool2d(denoised - noisy, BIAS_BLOCK)
    return noisy + F.interpolate(shift, noisy.shape[2:], mode="bilinear")


@dataclass(frozen=True)
class MeasuredBatches:
    crops: list[Crop]
    biases: list[Tensor]  # for each crop, what `without_bias` adds
    size: int
    side: int
    spacing: int = 2

    def __call__(self, rng: Generator) -> Batch:
        windows, noises = [], []
        for index in rng.integers(len(self.crops), size=self.size):
            top, left = rng.integers(TILE - self.side + 1, size=2)
            stacked = torch.cat([self.biases[index], self.crops[index].pixels])
            window = stacked[:, top : top + self.side, left : left + self.side]
            window = window.rot90(int(rng.integers(4)), (1, 2))
            windows.append(window.flip(2) if rng.random() < 0.5 else window)
            noises.append(self.crops[index].source.noise)
        bias, noisy, *second = (part.contiguous() for part in torch.stack(windows).split(3, 1))
        return Batch(
            noisy=noisy,
            unbiased=noisy + bias,
            fresh_noise=torch.stack(
                [noise_like(image, noise, rng) for image, noise in zip(noisy, noises, strict=True)]
            ),
            level=per_picture([noise.level for noise in noises]),
            correlated=per_picture([noise.correlated for noise in noises]),
            channels_independent=per_picture(
                [noise.channel_correlation < INDEPENDENT_BELOW for noise in noises]
            ),
            second=second[0] + bias if second else None,
            spacing=self.spacing,
        )
