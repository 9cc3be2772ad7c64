"""What a model is taught from a user's photos, adapted to the noise measured in them."""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.inference.device import computing_in
from lowlight_cli.methods import objective_and_network
from lowlight_cli.models.contract import Model
from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.denoiser import DenoiserModel
from lowlight_cli.models.mosaic import best_turns, shows_mosaic, turned
from lowlight_cli.training.batch import Batch
from lowlight_cli.training.crops import TILE, Crop, Source
from lowlight_cli.training.denet_noise import neighbour_loss, noisy_target_loss
from lowlight_cli.training.denoising import (
    Lesson,
    decorrelated,
    denoising_loss,
    lesson_loss,
    recorrupted,
)
from lowlight_cli.training.judge import denoise_crops
from lowlight_cli.training.leaves import fallen_leaves
from lowlight_cli.training.loop import Objective
from lowlight_cli.training.measured import MeasuredBatches, without_bias
from lowlight_cli.training.neighbours import REGULARISER, neighbour_pair
from lowlight_cli.training.replay import ReplayedBatches
from lowlight_cli.training.simulated import SimulatedBatches
from lowlight_cli.training.simulator import SENSORS

BATCH, SIDE = 8, 64
# Of the steps. The method's own lesson errs towards keeping noise, and replay towards smoothing.
SHARES = {"own": 0.35, "replay": 0.5, "rehearsal": 0.15}
SHARES_WITH_PAIRS = {"own": 0.85, "rehearsal": 0.15}
MADE_UP_SCENES, REHEARSAL_WEIGHT = 32, 3.0

Learner = DEnet | DenoiserModel


def own_photos_objective(
    model: Model, crops: list[Crop], precision: str, from_scratch: bool
) -> Objective:
    """`model` must still be in its starting state."""
    assert isinstance(model, Learner)
    if model.sees_mosaic and not from_scratch:
        crops = _with_mosaics_aligned(model, crops, precision)
    noisy = torch.stack([crop.pixels[:3] for crop in crops])
    denoised = denoise_crops(model, crops, precision)
    biases = list(without_bias(noisy, denoised).sub_(noisy))
    own = _own_lesson(model, MeasuredBatches(crops, biases, BATCH, SIDE), from_scratch)
    if from_scratch:
        return own
    scenes = denoised.clamp_(0, 1).permute(0, 2, 3, 1).numpy()
    start = copy.deepcopy(model).requires_grad_(False)
    replayed = ReplayedBatches(scenes, [crop.source for crop in crops], BATCH, SIDE)
    lessons = {
        "own": own,
        "replay": _replay(model, start, replayed),
        "rehearsal": _rehearsal(model, start, list(np.rint(scenes * 255).astype(np.uint8))),
    }
    shares = SHARES_WITH_PAIRS if crops[0].has_second else SHARES
    return lambda rng: lessons[rng.choice(list(shares), p=list(shares.values()))](rng)


def _device(model: Model) -> torch.device:
    return next(model.parameters()).device


@torch.no_grad()
def _with_mosaics_aligned(model: Learner, crops: list[Crop], precision: str) -> list[Crop]:
    """Turned as they will be in use. Shown every layout, a network forgets the one it knows."""
    device = _device(model)

    @cache
    def aligned(source: Source) -> tuple[int, Source]:
        if not shows_mosaic(source.patches):
            return 0, source
        with computing_in(precision, device):
            turns = best_turns(model.find_noise, source.patches.to(device))
        patches, grain = turned(source.patches, turns), turned(source.grain, turns)
        return turns, replace(source, patches=patches, grain=grain, aligned=True)

    found = ((crop, *aligned(crop.source)) for crop in crops)
    return [Crop(turned(crop.pixels, turns), source) for crop, turns, source in found]


def _loss(model: Learner, lesson: Lesson, batch: Batch) -> Tensor:
    if isinstance(model, DEnet):
        return noisy_target_loss(model, lesson.shown, lesson.target)
    return lesson_loss(model, lesson, batch.level)


def _as_seen(model: Learner, images: Tensor, batch: Batch) -> Tensor:
    """As the network meets them in use."""
    spaced = isinstance(model, DenoiserModel) and model.blind_spot
    return decorrelated(images, batch) if spaced else images


def _replay(model: Learner, start: Learner, batches: ReplayedBatches) -> Objective:
    def loss(rng: Generator) -> Tensor:
        batch = batches(rng).to(_device(model))
        assert batch.scene is not None
        shown, target = (_as_seen(model, images, batch) for images in (batch.noisy, batch.scene))
        if batch.correlated.any():
            # A tone curve makes a camera's noise darken the picture, which copied noise does not.
            kept = without_bias(target, shown - start.find_noise(shown))
            target = torch.where(batch.correlated, kept, target)
        return _loss(model, Lesson(shown, target), batch)

    return loss


def _rehearsal(model: Learner, start: Learner, scenes: list[np.ndarray]) -> Objective:
    """Other sensors' noise, treated as the starting model treats it, so that is not forgotten."""
    made_up = [fallen_leaves(np.random.default_rng(seed)) for seed in range(MADE_UP_SCENES)]
    sensors = dict.fromkeys(SENSORS, 1.0)
    batches = SimulatedBatches(made_up + scenes[:MADE_UP_SCENES], sensors, BATCH, SIDE)

    def loss(rng: Generator) -> Tensor:
        batch = batches(rng).to(_device(model))
        shown = _as_seen(model, batch.noisy, batch)
        lesson = Lesson(shown, shown - start.find_noise(shown))
        return REHEARSAL_WEIGHT * _loss(model, lesson, batch)

    return loss


def _own_lesson(model: Learner, windows: MeasuredBatches, from_scratch: bool) -> Objective:
    device = _device(model)
    whole = replace(windows, side=TILE)  # for neighbours, which halve it

    if isinstance(model, DEnet):

        def denet_loss(rng: Generator) -> Tensor:
            if from_scratch:
                batch = whole(rng).to(device)
                return neighbour_loss(model, decorrelated(batch.unbiased, batch), rng)
            # Sub-images hide the correlation that a trained REFnet has learnt to remove.
            batch = windows(rng).to(device)
            return _loss(model, recorrupted(batch, rng), batch)

        return denet_loss

    objective, _ = objective_and_network(model.config.method)
    if objective == "n2v" and any(crop.source.noise.correlated for crop in windows.crops):
        windows = replace(whole, size=BATCH // 2, spacing=4)
    if objective != "n2n" or windows.crops[0].has_second:
        return lambda rng: denoising_loss(model, windows(rng).to(device), rng)

    def neighbours_loss(rng: Generator) -> Tensor:
        batch = whole(rng).to(device)
        photos = decorrelated(batch.unbiased, batch)
        return _loss(
            model, Lesson(*neighbour_pair(photos, model.find_noise, rng, REGULARISER)), batch
        )

    return neighbours_loss
