"""Whole photos in small, real or darkened by a simulated camera, for learning exposure."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.models.contract import THUMBNAIL
from lowlight_cli.models.noise_estimate import ROUNDING
from lowlight_cli.training.batch import per_picture, pictures, random_window
from lowlight_cli.training.simulator import log_uniform, to_display, to_grey, to_linear

STORED_SIDE = 224
DARKENED_SHARE = 0.4


class Thumbnails(NamedTuple):
    shown: Tensor
    scene: Tensor  # what was darkened into `shown`, or `shown` itself
    darkened: Tensor
    noise: Tensor  # made up: a thumbnail looks the same whatever its photo's noise


def darken(scene: np.ndarray, rng: Generator, exposure: float) -> np.ndarray:
    """The scene under `exposure` times the light, through a random camera. There is no noise."""
    contrast = rng.uniform(0.1, 0.9)
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    response = to_display(to_linear(levels), contrast)
    to_light = np.interp(levels, response, to_linear(levels)).astype(np.float32)
    light = to_light[np.rint(scene * 255).astype(np.uint8)]
    # A finished photo has had its highlights pulled in and its lighting evened out.
    light *= 1 + rng.uniform(0, 1.7) ** 2 * to_grey(scene) ** 4
    cells = int(rng.integers(2, 5))
    unevenness = rng.normal(0, rng.uniform(0, 0.3), (cells, cells)).astype(np.float32)
    light *= np.exp(cv2.resize(unevenness, scene.shape[1::-1], interpolation=cv2.INTER_CUBIC))[
        ..., None
    ]
    # The darker the frame, the worse a camera judges white and black.
    darkness = np.clip(np.log(0.06 / exposure) / 2, 0, 1)
    cast = np.exp(rng.normal(0, 0.02 + 0.25 * darkness, 3)).astype(np.float32)
    black = (rng.uniform(0, 2) + rng.normal(0, 0.25, 3)).astype(np.float32) / 255
    return (to_display(light * cast * exposure, contrast) - black).clip(0, 1)


def _with_lights(scene: np.ndarray, rng: Generator) -> np.ndarray:
    """Deep shadows and a few lamps, as at night."""
    lamps = np.zeros_like(scene)
    for _ in range(rng.integers(0, 25)):
        colour = rng.uniform([1, 0.6, 0.3], [1.5, 1.2, 1.2]).tolist()
        centre = rng.integers(THUMBNAIL, size=2).tolist()
        cv2.circle(lamps, centre, int(log_uniform(rng, 0.7, 4)), colour, -1)
    scene = (scene / max(scene.max(), 0.1)) ** rng.uniform(1.5, 6) * rng.uniform(0.2, 1)
    warmth = rng.uniform() ** 2 * np.array([0, -0.9, -2.2], np.float32)
    lit = scene * np.exp(warmth) + cv2.blur(lamps, (2, 2)) * rng.uniform(0.3, 1)
    return np.minimum(lit + log_uniform(rng, 0.0005, 0.03), 1)


class _Pool:
    def __init__(self, photos: list[np.ndarray]) -> None:
        size = STORED_SIDE, STORED_SIDE
        self.photos = [
            cv2.resize(photo.astype(np.float32) / 255, size, interpolation=cv2.INTER_AREA)
            for photo in photos
        ]

    def draw(self, rng: Generator) -> np.ndarray:
        photo = self.photos[rng.integers(len(self.photos))]
        window = random_window(rng, photo, int(rng.integers(THUMBNAIL, STORED_SIDE + 1)))
        view = cv2.resize(np.ascontiguousarray(window), (THUMBNAIL, THUMBNAIL))
        return to_grey(view) if rng.random() < 0.05 else view


@dataclass
class ThumbnailBatches:
    clean: list[np.ndarray]  # 8-bit RGB
    real: list[np.ndarray]  # of any exposure
    size: int

    def __post_init__(self) -> None:
        self._any = _Pool(self.clean + self.real)
        self._well_lit = _Pool([p for p in self.clean + self.real if 80 < p.mean() < 165])

    def __call__(self, rng: Generator) -> Thumbnails:
        shown, scenes, darkened = [], [], []
        for _ in range(self.size):
            darkened.append(rng.random() < DARKENED_SHARE)
            if darkened[-1]:
                scene = self._well_lit.draw(rng)
                shown.append(darken(scene, rng, log_uniform(rng, 0.003, 0.35)))
            else:
                scene = self._any.draw(rng)
                if rng.random() < 0.3:
                    scene = _with_lights(scene, rng)
                elif rng.random() < 0.7:
                    scene = scene ** rng.uniform(0.8, 2) * min(rng.uniform(0.4, 1.3), 1)
                shown.append(scene)
            scenes.append(scene)
        noise = [ROUNDING * log_uniform(rng, 1, float(rng.choice([5, 30]))) for _ in shown]
        return Thumbnails(
            pictures(shown), pictures(scenes), per_picture(darkened), per_picture(noise)
        )
