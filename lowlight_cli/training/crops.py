"""A bounded sample of a user's folder, cut into tiles, some of them held out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.batch.outcome import cause_of
from lowlight_cli.batch.scoring import Pair
from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.inference.levels import Levels, require_finite
from lowlight_cli.inference.overview import PlaneOverview
from lowlight_cli.models.noise_estimate import NoiseEstimate, estimate_noise
from lowlight_cli.training.grain import copied_noise, fitted_noise, grain_samples

TILE = 128
MOST_PLANES, MOST_TILES = 96, 1024  # 200 MB of tiles, whatever the size of the folder
HELD_OUT_SHARE, MOST_HELD_OUT, FEWEST_TILES = 0.15, 40, 4
CPU = torch.device("cpu")

LevelsOf = Callable[[np.ndarray, float], Levels]


@dataclass(frozen=True, eq=False)
class Source:
    """What is kept of a plane: its overview and its noise."""

    size: tuple[int, int]
    thumbnail: Tensor
    patches: Tensor
    noise: NoiseEstimate
    grain: Tensor
    aligned: bool = False  # its mosaic lies as the network expects, and must stay so

    def fresh_noise(self, image: Tensor, rng: Generator) -> Tensor:
        """White noise is known exactly from its level; any other is best copied."""
        if self.noise.correlated:
            return copied_noise(image, self.noise, self.grain, rng)
        return fitted_noise(image, self.noise, rng)


@dataclass(frozen=True, eq=False)
class Crop:
    pixels: Tensor  # 3 x TILE x TILE, or 6 with a second exposure
    source: Source

    @property
    def has_second(self) -> bool:
        return len(self.pixels) > 3


@dataclass(frozen=True)
class Crops:
    training: list[Crop]
    held_out: list[Crop]
    photo_count: int


def gather_crops(
    photos: list[Path],
    seconds: dict[Path, Pair] | None,
    levels_of: LevelsOf,
    rng: Generator,
    say: Callable[[str], None],
) -> Crops:
    """Reads photos in random order until it has enough. Those it cannot use are named."""
    share = min(len(photos), MOST_PLANES)
    crops: list[Crop] = []
    used = 0
    for index in rng.permutation(len(photos)):
        path = photos[index]
        try:
            exposures = [read_picture(path)]
            if seconds is not None:
                exposures.append(_second_exposure(seconds[path], exposures[0]))
            crops += list(_cut(exposures, levels_of, share, rng))
            used += 1
        except (LowlightError, OSError) as error:
            say(f"skipped: {path}: {cause_of(error)}")
        if used == share:
            break
    if len(crops) < FEWEST_TILES:
        raise UsageError(f"too little to train on: it takes {2 * TILE}x{2 * TILE} usable pixels")
    crops = [crops[index] for index in rng.permutation(len(crops))]
    held = min(max(round(HELD_OUT_SHARE * len(crops)), 2), MOST_HELD_OUT)
    return Crops(crops[held:], crops[:held], used)


def _second_exposure(pair: Pair, first: Picture) -> Picture:
    if len(pair.candidates) != 1:
        raise LowlightError(f"--pairs has {len(pair.candidates)} photos of this name, not one")
    second = read_picture(pair.candidates[0])
    if [(p.shape, p.dtype) for p in second.planes] != [(p.shape, p.dtype) for p in first.planes]:
        raise LowlightError(f"{pair.candidates[0]} differs from it in size or depth")
    return second


def _cut(
    exposures: list[Picture], levels_of: LevelsOf, share: int, rng: Generator
) -> Iterator[Crop]:
    """One photo's `share` of the sample. Tiles never overlap, so held-out ones stay unseen."""
    picture = exposures[0]
    large = [i for i, plane in enumerate(picture.planes) if min(plane.shape[:2]) >= TILE]
    if not large:
        raise LowlightError(f"smaller than {TILE}x{TILE}")
    chosen = rng.permutation(large)[: MOST_PLANES // share]
    for index in chosen:
        planes = [exposure.planes[index] for exposure in exposures]
        require_finite(planes)
        levels = levels_of(planes[0], picture.white)
        overview = PlaneOverview(planes[0], levels, CPU)
        noise = estimate_noise(overview.patches)
        grain = grain_samples(overview.patches, noise)
        source = Source(overview.size, overview.thumbnail, overview.patches, noise, grain)
        rows, columns = (length // TILE for length in overview.size)
        for cell in rng.permutation(rows * columns)[: MOST_TILES // share // len(chosen)]:
            top, left = (TILE * step for step in divmod(cell, columns))
            windows = np.stack([plane[top : top + TILE, left : left + TILE] for plane in planes])
            yield Crop(levels.to_unit(windows, CPU).flatten(0, 1), source)
