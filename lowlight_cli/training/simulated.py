"""Batches of clean photos passed through a mixture of simulated sensors."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from lowlight_cli.training.batch import Batch, per_picture, pictures, random_window
from lowlight_cli.training.simulator import SENSORS, log_uniform, to_grey

# Photos straight from a sensor are softer, pixel for pixel, than the scaled-down training photos.
ZOOMS = {
    "raw_camera": 4.0,
    "directional_camera": 4.0,
    "balanced_camera": 4.0,
    "processed_camera": 3.0,
    "poisson": 3.5,
}
# Noise2Noise allows any noise in the target; a quieter second exposure learns faster.
SECOND_NOISE = 0.4


def random_scene(rng: Generator, photo: np.ndarray, side: int, most_zoom: float) -> np.ndarray:
    zoom = max(log_uniform(rng, 0.8, most_zoom), 1.0)
    scene: np.ndarray = random_window(rng, photo, round(side / zoom)).astype(np.float32) / 255
    if zoom > 1:
        scene = cv2.resize(scene, (side, side), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.2:
        scene = scene[..., rng.permutation(3)]
    scene = np.ascontiguousarray(scene)
    if rng.random() < 0.5:
        saturation = rng.uniform(0.5, 1.2)
        scene = (saturation * scene + (1 - saturation) * to_grey(scene)) * rng.uniform(0.6, 1.15)
    return scene.clip(0, 1)


def random_collage(
    rng: Generator, photos: list[np.ndarray], side: int, most_zoom: float
) -> np.ndarray:
    """Four scenes that meet at a random point: a large crop with the variety of small ones."""
    top, left = rng.integers(1, side, 2).tolist()

    def piece(height: int, width: int) -> np.ndarray:
        photo = photos[rng.integers(len(photos))]
        return random_scene(rng, photo, max(height, width, 8), most_zoom)[:height, :width]

    rows = [np.hstack([piece(h, w) for w in (left, side - left)]) for h in (top, side - top)]
    return np.vstack(rows)


def with_soft_colour(rng: Generator, scene: np.ndarray) -> np.ndarray:
    """Cameras and JPEG keep colour more coarsely than brightness; scaled-down photos do not."""
    grey = cv2.cvtColor(scene, cv2.COLOR_RGB2GRAY)[..., None]
    return np.clip(grey + cv2.GaussianBlur(scene - grey, (0, 0), rng.uniform(0.6, 1.6)), 0, 1)


@dataclass(frozen=True)
class SimulatedBatches:
    photos: list[np.ndarray]  # 8-bit RGB
    mixture: dict[str, float]  # each sensor's share
    size: int
    side: int
    spacing: int = 2
    second_noise: float = SECOND_NOISE
    collage: bool = False
    soft_colour: float = 0.0

    def _scene(self, rng: Generator, most_zoom: float) -> np.ndarray:
        if self.collage:
            scene = random_collage(rng, self.photos, self.side, most_zoom)
        else:
            photo = self.photos[rng.integers(len(self.photos))]
            scene = random_scene(rng, photo, self.side, most_zoom)
        if self.soft_colour and rng.random() < self.soft_colour:
            return with_soft_colour(rng, scene)
        return scene

    def __call__(self, rng: Generator) -> Batch:
        # One draw from each equal slice of the mixture, so every batch holds about the same mix.
        edges = np.cumsum(list(self.mixture.values())) / sum(self.mixture.values())
        picks = np.searchsorted(edges, (np.arange(self.size) + rng.random()) / self.size)
        names = np.array(list(self.mixture))[picks]
        exposures = [SENSORS[name](self._scene(rng, ZOOMS.get(name, 1.2)), rng) for name in names]
        scene = pictures([e.scene for e in exposures])
        other = pictures([e.other_noise for e in exposures])
        return Batch(
            noisy=pictures([e.noisy for e in exposures]),
            unbiased=scene + pictures([e.noise for e in exposures]),
            fresh_noise=other,
            level=other.square().mean((1, 2, 3), keepdim=True).sqrt(),
            correlated=per_picture([e.correlated for e in exposures]),
            channels_independent=per_picture([e.channels_independent for e in exposures]),
            second=scene + self.second_noise * other,
            scene=scene,
            spacing=self.spacing,
        )
