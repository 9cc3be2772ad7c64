"""Batches of a user's own crops, with noise drawn to match what was measured in them."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.training.batch import Batch, per_picture
from lowlight_cli.training.crops import TILE, Crop

INDEPENDENT_BELOW = 0.15
BIAS_BLOCK = 16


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
        windows, sources = [], []
        for index in rng.integers(len(self.crops), size=self.size):
            crop = self.crops[index]
            stacked = torch.cat([self.biases[index], crop.pixels])
            windows.append(self._window(stacked, crop.source.aligned, rng))
            sources.append(crop.source)
        bias, noisy, *second = (part.contiguous() for part in torch.stack(windows).split(3, 1))
        noises = [source.noise for source in sources]
        return Batch(
            noisy=noisy,
            unbiased=noisy + bias,
            fresh_noise=torch.stack(
                [s.fresh_noise(image, rng) for image, s in zip(noisy, sources, strict=True)]
            ),
            level=per_picture([noise.level for noise in noises]),
            correlated=per_picture([noise.correlated for noise in noises]),
            channels_independent=per_picture(
                [noise.channel_correlation < INDEPENDENT_BELOW for noise in noises]
            ),
            second=second[0] + bias if second else None,
            spacing=self.spacing,
        )

    def _window(self, tile: Tensor, aligned: bool, rng: Generator) -> Tensor:
        """Moved, turned and mirrored at random, as far as an aligned mosaic allows."""
        step = 2 if aligned else 1
        top, left = rng.integers(TILE - self.side + 1, size=2) // step * step
        window = tile[:, top : top + self.side, left : left + self.side]
        window = window if aligned else window.rot90(int(rng.integers(4)), (1, 2))
        return window.mT if rng.random() < 0.5 else window
