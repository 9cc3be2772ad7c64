"""Lessons whose answer is known, made from what the starting model finds in a user's crops."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.training.batch import Batch, per_picture, pictures, random_window
from lowlight_cli.training.crops import Source

# Scaled down, a denoised crop is sharp again and what noise was left in it fades.
SCALES = (0.5, 1.0)
LEVELS = (0.85, 1.15)  # of the measured noise
TAILS = (0.8, 1.8)  # of the skew that counting photons gives; amplifying them adds more


def _skewed(noise: Tensor, scene: Tensor, source: Source, rng: Generator) -> Tensor:
    variance = source.noise.variance_at(scene.mean(0, keepdim=True)) + 1e-12
    skew = (source.noise.slope / variance.sqrt()).clamp(max=2) * rng.uniform(*TAILS) / 6
    return (noise + skew * (noise.square() - variance) / variance.sqrt()) / (1 + 2 * skew**2).sqrt()


@dataclass(frozen=True)
class ReplayedBatches:
    """The photos' own kind of noise, laid afresh on their denoised crops."""

    scenes: np.ndarray  # N x H x W x 3
    sources: list[Source]
    size: int
    side: int

    def __call__(self, rng: Generator) -> Batch:
        chosen = rng.integers(len(self.scenes), size=self.size)
        sources = [self.sources[index] for index in chosen]
        scene = pictures([self._scaled_window(self.scenes[index], rng) for index in chosen])
        noise = torch.stack(
            [_noise(s, source, rng) for s, source in zip(scene, sources, strict=True)]
        )
        return Batch(
            noisy=(scene + noise).clamp(0, 1),
            unbiased=scene + noise,
            fresh_noise=noise,
            level=per_picture([source.noise.level for source in sources]),
            correlated=per_picture([source.noise.correlated for source in sources]),
            channels_independent=per_picture([False] * self.size),
            scene=scene,
        )

    def _scaled_window(self, scene: np.ndarray, rng: Generator) -> np.ndarray:
        window = random_window(rng, scene, int(self.side / rng.uniform(*SCALES)))
        size = self.side, self.side
        return cv2.resize(np.ascontiguousarray(window), size, interpolation=cv2.INTER_AREA)


def _noise(scene: Tensor, source: Source, rng: Generator) -> Tensor:
    noise = source.fresh_noise(scene, rng)
    if not source.noise.correlated:
        noise = _skewed(noise, scene, source, rng)
    return noise * rng.uniform(*LEVELS)
