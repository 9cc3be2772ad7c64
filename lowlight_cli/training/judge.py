"""Tells whether one model denoises held-out crops better than another, with no references.

Stein's estimate gives the squared error against the unseen clean picture, up to a constant: the
error against the noisy one, plus twice the noise that the model lets through. The second term is
only as good as the noise it is measured with, so a gain must hold with one that errs low and one
that errs high. A second exposure makes all that needless: the error against it is the estimate.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lowlight_cli.inference.device import computing_in
from lowlight_cli.models.contract import Look, Model
from lowlight_cli.training.crops import Crop, Source
from lowlight_cli.training.grain import copied_noise, fitted_noise
from lowlight_cli.training.measured import without_bias

PROBE = 0.25
FINE_TEXTURE = 0.015  # of the brightness: this much of the measured noise may be the scene's
ROUNDING = 0.5 / 255
STANDARD_ERRORS = 1.5


@torch.no_grad()
def denoise_crops(
    model: Model, crops: list[Crop], precision: str, added: Tensor | None = None
) -> Tensor:
    """As `denoise`, or `enhance --strength 0`, would treat each crop within its photo."""
    device = next(model.parameters()).device
    tiles = torch.stack([crop.pixels[:3] for crop in crops])
    if added is not None:
        tiles += added
    by_source: dict[Source, list[int]] = defaultdict(list)
    for index, crop in enumerate(crops):
        by_source[crop.source].append(index)
    model.eval()
    with computing_in(precision, device):
        for source, indices in by_source.items():
            there = replace(
                source, thumbnail=source.thumbnail.to(device), patches=source.patches.to(device)
            )
            context = model.survey(there, Look(brighten=0))
            for some in torch.tensor(indices).split(16):
                origins = [(0, 0)] * len(some)
                tiles[some] = model(tiles[some].to(device), context, origins)["image"].cpu()
    return tiles


class Verdict(NamedTuple):
    gain: float  # the lowest estimate of the fall in squared error, over the noise's variance
    sure: bool


class Judge:
    def __init__(self, crops: list[Crop], start: Model, precision: str) -> None:
        self.crops, self.precision = crops, precision
        self.noisy = torch.stack([crop.pixels[:3] for crop in crops])
        self.before = denoise_crops(start, crops, precision)
        self._target = without_bias(self.noisy, self.before)
        self._variance = torch.tensor([crop.source.noise.level**2 for crop in crops]) + ROUNDING**2
        self._probes: list[tuple[Tensor, Tensor | float]] = []
        if crops[0].has_second:
            self._target += torch.stack([crop.pixels[3:] for crop in crops]) - self.noisy
        else:
            rng, seen = np.random.default_rng(0), [(c.pixels[:3], c.source) for c in crops]
            fitted = torch.stack([fitted_noise(x, s.noise, rng) for x, s in seen])
            copied = torch.stack([copied_noise(x, s.noise, s.grain, rng) for x, s in seen])
            texture = (FINE_TEXTURE * self.noisy.mean((1, 2, 3))).square()
            self._probes = [(fitted, (1 - texture / self._variance).clamp(min=0)), (copied, 1.0)]
        self._start_risk = self._risk(start)

    def _risk(self, model: Model) -> Tensor:
        """Estimates x crops."""
        result = denoise_crops(model, self.crops, self.precision)
        error = (result - self._target).square().mean((1, 2, 3))
        risks = []
        for probe, weight in self._probes:
            probed = denoise_crops(model, self.crops, self.precision, PROBE * probe)
            let_through = (probe * (probed - result) / PROBE).mean((1, 2, 3))
            risks.append(error + 2 * weight * let_through)
        return torch.stack(risks or [error]) / self._variance

    def __call__(self, model: Model) -> Verdict:
        gains = self._start_risk - self._risk(model)
        margin = STANDARD_ERRORS * gains.std(1) / len(self.crops) ** 0.5
        return Verdict(gains.mean(1).min().item(), bool((gains.mean(1) > margin).all()))
