"""Tells whether one model denoises held-out crops better than another, with no references.

Stein's estimate gives the squared error against the unseen clean picture, up to a constant: the
error against the noisy one, plus twice the noise that the model lets through. The second term is
only as good as the measured noise, so a gain must hold with that taken too low and too high.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from lowlight_cli.inference.device import computing_in
from lowlight_cli.models.contract import Look, Model
from lowlight_cli.training.crops import Crop, Source
from lowlight_cli.training.measured import noise_like, without_bias

PROBE = 0.25
# The true noise variance over the measured one: lowest, likeliest, highest.
WHITE_DOUBT, CORRELATED_DOUBT = (0.9, 1.0, 1.2), (0.8, 1.3, 3.0)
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
    gain: float  # the estimated fall in squared error, as a share of the noise's variance
    sure: bool


@dataclass
class Judge:
    crops: list[Crop]
    start: Model
    precision: str

    def __post_init__(self) -> None:
        rng = np.random.default_rng(0)
        self.noisy = torch.stack([crop.pixels[:3] for crop in self.crops])
        noises = [crop.source.noise for crop in self.crops]
        self._probe = torch.stack(
            [noise_like(image, noise, rng) for image, noise in zip(self.noisy, noises, strict=True)]
        )
        self._variance = torch.tensor([noise.level**2 for noise in noises]) + (0.5 / 255) ** 2
        self._doubt = torch.tensor(
            [CORRELATED_DOUBT if noise.correlated else WHITE_DOUBT for noise in noises]
        ).T
        self.before = denoise_crops(self.start, self.crops, self.precision)
        self._target = without_bias(self.noisy, self.before)
        self._start_risk = self._risk(self.start)

    def _risk(self, model: Model) -> Tensor:
        """Doubts x crops."""
        result = denoise_crops(model, self.crops, self.precision)
        probed = denoise_crops(model, self.crops, self.precision, PROBE * self._probe)
        let_through = (self._probe * (probed - result) / PROBE).mean((1, 2, 3))
        error = (result - self._target).square().mean((1, 2, 3))
        return (error + 2 * self._doubt * let_through) / self._variance

    def __call__(self, model: Model) -> Verdict:
        gains = self._start_risk - self._risk(model)
        margin = STANDARD_ERRORS * gains.std(1) / len(self.crops) ** 0.5
        return Verdict(gains[1].mean().item(), bool((gains.mean(1) > margin).all()))
