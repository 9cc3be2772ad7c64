"""The Python API. Load a model once, then call it on as many pictures as you like."""

import hashlib
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, overload

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from lowlight_cli.batch.single import restore_file
from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.inference.device import choose_device, choose_precision
from lowlight_cli.inference.levels import Levels, is_finite, require_finite, subsampled
from lowlight_cli.inference.overview import PlaneOverview
from lowlight_cli.inference.runner import SMALLEST_TILE, Runner
from lowlight_cli.inference.sequence import FrameSurvey, steady_exposures
from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER
from lowlight_cli.models.contract import Look
from lowlight_cli.models.denet import DEnet
from lowlight_cli.training.request import TrainingRequest
from lowlight_cli.weights.resolve import load_for
lazy from lowlight_cli.training.tuning import TrainingResult, train

__all__ = ["Denoiser", "Enhancer", "Restored", "TrainingRequest", "TrainingResult", "train"]

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Restored:
    picture: Picture
    layers: dict[str, Picture]


def _within(name: str, value: float, highest: float) -> float:
    if not 0 <= value <= highest:
        raise UsageError(f"{name} must be from 0 to {highest}, not {value}")
    return float(value)


class _Restorer:
    _task: Literal["enhance", "denoise"]
    _default_folder: str
    _white_level: float | None = None

    def __init__(
        self, weights: str | Path, look: Look, device: str, precision: str, tile: int | None
    ) -> None:
        if tile is not None and tile < SMALLEST_TILE:
            raise UsageError(f"a tile is at least {SMALLEST_TILE} pixels, not {tile}")
        chosen = choose_device(device)
        precision = choose_precision(precision, chosen)
        model, self._path = load_for(weights, self._task)
        self._look, self._runner = look, Runner(model, chosen, precision, tile)
        self.layer_names: tuple[str, ...] = model.layer_names
        self.description = f"{model.config.method} on {chosen}, {precision}"

    @cached_property
    def fingerprint(self) -> str:
        """Of the weights and settings. Device, precision and tile change nothing visible."""
        settings = self._look.denoise, self._look.brighten, self._white_level
        return hashlib.sha256(self._path.read_bytes() + repr(settings).encode()).hexdigest()

    @overload
    def __call__(self, image: PathLike, destination: PathLike | None = None) -> Path: ...
    @overload
    def __call__(self, image: Image.Image) -> Image.Image: ...
    @overload
    def __call__(self, image: np.ndarray) -> np.ndarray: ...
    @overload
    def __call__(self, image: Tensor) -> Tensor: ...
    def __call__(
        self,
        image: PathLike | Image.Image | np.ndarray | Tensor,
        destination: PathLike | None = None,
    ) -> Path | Image.Image | np.ndarray | Tensor:
        """Gives back the kind it was given. A file is written as the command would write it."""
        if isinstance(image, str | os.PathLike):
            return restore_file(self, image, destination or self._default_folder)
        if destination is not None:
            raise UsageError("a destination goes only with a path")
        if isinstance(image, Image.Image):
            return self.restore(Picture.from_pil(image)).picture.to_pil()
        if isinstance(image, np.ndarray):
            return self.restore(Picture.from_array(image)).picture.to_array()
        if isinstance(image, Tensor):
            return self._restore_tensor(image)
        raise UsageError(f"expected a path, PIL image, array or tensor, not {type(image).__name__}")

    def _restore_tensor(self, image: Tensor) -> Tensor:
        if image.ndim == 4:
            return torch.stack([self._restore_tensor(one) for one in image])
        if image.ndim not in (2, 3) or (image.ndim == 3 and len(image) > 4):
            raise LowlightError(f"expected H x W, C x H x W or N x C x H x W, not {image.shape}")
        pixels = image.detach().cpu()
        pixels = pixels.float() if pixels.dtype == torch.bfloat16 else pixels
        if image.ndim == 2:
            return torch.from_numpy(self(pixels.numpy())).to(image)
        return torch.from_numpy(self(pixels.permute(1, 2, 0).numpy())).permute(2, 0, 1).to(image)

    def restore(
        self,
        picture: Picture,
        *,
        layers: bool = False,
        on_progress: Callable[[float], None] | None = None,
        exposure: tuple[float, ...] | None = None,
    ) -> Restored:
        """Every plane of `picture`, with its alpha and metadata carried over."""
        require_finite(picture.planes)
        look = replace(self._look, layers=layers, exposure=exposure)
        results: list[dict[str, np.ndarray]] = []

        def report(fraction: float) -> None:
            if on_progress:
                on_progress((len(results) + fraction) / len(picture.planes))

        for plane in picture.planes:
            results.append(self._runner.run(plane, self._levels(plane, picture), look, report))
            if not is_finite(results[-1]["image"]):
                raise LowlightError(f"the result does not fit in {plane.dtype}")
        pictures = {name: picture.with_planes([r[name] for r in results]) for name in results[0]}
        return Restored(pictures.pop("image"), pictures)

    def _levels(self, plane: np.ndarray, picture: Picture) -> Levels:
        raise NotImplementedError


class Denoiser(_Restorer):
    """Removes noise. `weights` is a method's name, a file or an hf:// address."""

    _task, _default_folder = "denoise", "denoised/"

    def __init__(
        self,
        weights: str | Path = DEFAULT_DENOISER,
        *,
        strength: float = 1.0,
        device: str = "auto",
        precision: str = "auto",
        tile: int | None = None,
    ) -> None:
        super().__init__(weights, Look(_within("strength", strength, 1)), device, precision, tile)

    def _levels(self, plane: np.ndarray, picture: Picture) -> Levels:
        return Levels.used(plane, picture.white)


class Enhancer(_Restorer):
    """Brightens and removes noise. `weights` is "denet", a file or an hf:// address."""

    _task, _default_folder = "enhance", "enhanced/"

    def __init__(
        self,
        weights: str | Path = ENHANCER,
        *,
        strength: float = 1.0,
        denoise: float = 1.0,
        white_level: float | None = None,
        device: str = "auto",
        precision: str = "auto",
        tile: int | None = None,
    ) -> None:
        if white_level is not None and not 0 < white_level < math.inf:
            raise UsageError(f"the white level must be above 0, not {white_level}")
        self._white_level = white_level
        look = Look(_within("denoise", denoise, 1), _within("strength", strength, 2))
        super().__init__(weights, look, device, precision, tile)

    def restore(
        self,
        picture: Picture,
        *,
        layers: bool = False,
        on_progress: Callable[[float], None] | None = None,
        exposure: tuple[float, ...] | None = None,
    ) -> Restored:
        """The planes of a stack share one exposure, so that they stay comparable."""
        planes = picture.planes
        if exposure is None and len(planes) > 1 and len({p.shape for p in planes}) == 1:
            exposure = self.survey_frame(picture).exposure
        levels = self._levels(planes[0], picture)
        if np.median(subsampled(planes[0], 64)) > levels.white:
            note = f"most pixels are above white ({levels.white:g}), so they stay as they are"
            picture = replace(picture, notes=(*picture.notes, f"{note}; see --white-level"))
        return super().restore(picture, layers=layers, on_progress=on_progress, exposure=exposure)

    @torch.inference_mode()
    def survey_frame(self, picture: Picture) -> FrameSurvey:
        """What `steady_exposures` needs of one frame. A stack is judged by its brightest plane."""
        require_finite(picture.planes)
        plane = max(picture.planes, key=lambda p: subsampled(p, 256).mean(dtype=np.float64))
        overview = PlaneOverview(plane, self._levels(plane, picture), self._runner.device)
        grid = F.adaptive_avg_pool2d(overview.thumbnail.mean(1), 8).add(1e-3).log()
        assert isinstance(self._runner.model, DEnet)
        return FrameSurvey(self._runner.model.exposure(overview), grid.flatten().cpu().numpy())

    def steady_exposures(self, surveys: list[FrameSurvey]) -> list[tuple[float, ...]]:
        """One `exposure` for each frame of a time-lapse, to pass to `restore`."""
        return steady_exposures(surveys)

    def _levels(self, plane: np.ndarray, picture: Picture) -> Levels:
        return Levels.declared(picture.white, self._white_level)
