"""Score outputs against reference pictures."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lowlight_cli.batch.find import find_images
from lowlight_cli.errors import LowlightError, UsageError, require_existing
from lowlight_cli.imaging.metrics import mean_squared_error, psnr_of_error, ssim
from lowlight_cli.imaging.orientation import upright
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import read_picture


@dataclass(frozen=True)
class Pair:
    reference: Path
    candidates: list[Path]  # outputs with the reference's name; scoring needs exactly one

    def output(self) -> Path:
        if not self.candidates:
            raise LowlightError("no output has this name")
        if len(self.candidates) > 1:
            names = ", ".join(path.name for path in self.candidates)
            raise LowlightError(f"several outputs have this name: {names}")
        return self.candidates[0]


@dataclass(frozen=True)
class Score:
    psnr: float
    ssim: float


def find_pairs(output: Path, reference: Path) -> list[Pair]:
    """Two files are a pair. Otherwise files pair by their path below the folder, less suffix."""
    for path in (output, reference):
        require_existing(path)
    if output.is_file() and reference.is_file():
        return [Pair(reference, [output])]
    outputs, references = _by_stem(output, reference), _by_stem(reference, output)
    pairs = []
    for stem, paths in references.items():
        for path in paths:
            exact = [each for each in outputs[stem] if each.name == path.name]
            pairs.append(Pair(path, exact or outputs[stem]))
    if output.is_file():
        pairs = [pair for pair in pairs if pair.candidates]
    if not pairs:
        raise UsageError(f"no reference photos for {output} in {reference}")
    return pairs


def score_files(output: Path, reference: Path, white_level: float | None = None) -> Score:
    try:
        ours = read_picture(output)
    except LowlightError as error:
        raise LowlightError(f"{output}: {error}") from error
    return score_pictures(ours, read_picture(reference), white_level, str(output))


def score_pictures(
    result: Picture, reference: Picture, white_level: float | None = None, output: str = "the input"
) -> Score:
    """A stack counts as one picture. Depths may differ, and grey may be set against colour."""
    ours, our_white = _as_displayed(result, white_level)
    theirs, white = _as_displayed(reference, white_level)
    if _sizes(ours) != _sizes(theirs):
        raise LowlightError(f"is {_describe(theirs)}, but {output} is {_describe(ours)}")
    rows = []
    for plane, reference_plane in zip(ours, theirs, strict=True):
        scaled = plane if our_white == white else plane * np.float32(white / our_white)
        a, b = np.broadcast_arrays(scaled, reference_plane)
        rows.append((mean_squared_error(a, b, white), ssim(a, b, white)))
    error_mean, ssim_mean = np.average(rows, axis=0, weights=[h * w for h, w in _sizes(theirs)])
    if not math.isfinite(error_mean):
        raise LowlightError(f"this or {output} holds pixels that are not finite")
    return Score(psnr_of_error(error_mean), float(ssim_mean))


def _by_stem(place: Path, other_place: Path) -> defaultdict[Path, list[Path]]:
    root = place if place.is_dir() else place.parent
    found = defaultdict(list)
    for path in find_images(place, exclude=other_place) if place.is_dir() else [place]:
        found[path.relative_to(root).with_suffix("")].append(path)
    return found


def _as_displayed(picture: Picture, white_level: float | None) -> tuple[list[np.ndarray], float]:
    planes = [upright(plane, picture.metadata.orientation) for plane in picture.planes]
    return planes, white_level or picture.white


def _sizes(planes: list[np.ndarray]) -> list[tuple[int, int]]:
    return [(plane.shape[0], plane.shape[1]) for plane in planes]


def _describe(planes: list[np.ndarray]) -> str:
    height, width = _sizes(planes)[0]
    return f"{width}x{height}" if len(planes) == 1 else f"{len(planes)} planes of {width}x{height}"
