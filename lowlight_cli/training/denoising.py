"""Noise2Noise, Noise2Void and Recorrupted-to-Recorrupted: three ways to pose the same lesson.

Each turns a batch into an input, a noisy target whose noise the input does not reveal, and the
pixels to judge. None looks at a clean picture.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.methods import objective_and_network
from lowlight_cli.models.denoiser import DenoiserModel
from lowlight_cli.training.batch import Batch

BRANCH_WEIGHT = 0.1
RECORRUPTION = 0.5
HIDDEN_SHARE = 0.14
# Losses are divided by the noise level plus this, or faint noise would count for nothing.
LEVEL_FLOOR = 3 / 255


class Lesson(NamedTuple):
    shown: Tensor
    target: Tensor
    judged: Tensor | None = None  # weights with a mean of 1; None for all pixels alike


def noise2noise(batch: Batch, rng: Generator) -> Lesson:
    assert batch.second is not None
    return Lesson(batch.noisy, batch.second)


def recorrupted(batch: Batch, rng: Generator) -> Lesson:
    """y + a z and y - z / a have independent noise when z is drawn like the noise in y.

    That holds for Gaussian noise. At a = 1 it holds for any, since the two draws can be swapped.
    But that is far noisier than y, which suits only a network that is learning every level.
    """
    if batch.simulated:
        shown = (batch.unbiased + batch.fresh_noise).clamp(0, 1)
        return Lesson(shown, batch.unbiased - batch.fresh_noise)
    shown = (batch.noisy + RECORRUPTION * batch.fresh_noise).clamp(0, 1)
    return Lesson(shown, batch.unbiased - batch.fresh_noise / RECORRUPTION)


def decorrelated(images: Tensor, batch: Batch) -> Tensor:
    """Where noise is correlated: the sub-images of every few pixels, turned and side by side."""
    step, side = batch.spacing, images.shape[2]
    whole = side - side % step
    rows = [
        torch.cat(
            [images[..., y:whole:step, x:whole:step].rot90(2 * y + x, (2, 3)) for x in range(step)],
            3,
        )
        for y in range(step)
    ]
    mosaic = F.pad(torch.cat(rows, 2), (0, side - whole) * 2)
    return torch.where(batch.correlated, mosaic, images)


def noise2void(batch: Batch, rng: Generator) -> Lesson:
    """Hide pixels behind a random neighbour and predict them.

    Whatever shares the hidden pixel's noise is kept out of sight: adjacent pixels, by taking one in
    every few, and the pixel's other channels, by hiding them too.
    """
    noisy, target = (decorrelated(images, batch) for images in (batch.noisy, batch.unbiased))
    count, _, height, width = noisy.shape
    dice = torch.from_numpy(rng.random(noisy.shape, "float32")).to(noisy.device)
    hidden = torch.where(batch.channels_independent, dice, dice[:, :1]) < HIDDEN_SHARE
    stride = width + 4
    steps = [y * stride + x for y in range(5) for x in range(5) if 0 < abs(y - 2) + abs(x - 2) < 3]
    corners = (torch.arange(height)[:, None] * stride + torch.arange(width)).flatten()
    picks = corners + torch.from_numpy(rng.choice(steps, (count, 1, height * width)))
    # Mirrored edges would offer a pixel as its own neighbour, so wrap around.
    padded = F.pad(noisy, (2, 2, 2, 2), "circular").flatten(2)
    neighbours = padded.gather(2, picks.to(noisy.device).expand(-1, 3, -1)).view_as(noisy)
    return Lesson(torch.where(hidden, neighbours, noisy), target, hidden / HIDDEN_SHARE)


LESSONS: dict[str, Callable[[Batch, Generator], Lesson]] = {
    "n2n": noise2noise,
    "n2v": noise2void,
    "r2r": recorrupted,
}


def denoising_loss(model: DenoiserModel, batch: Batch, rng: Generator) -> Tensor:
    objective, _ = objective_and_network(model.config.method)
    return lesson_loss(model, LESSONS[objective](batch, rng), batch.level)


def lesson_loss(
    model: DenoiserModel, lesson: Lesson, level: Tensor, branch_weight: float = BRANCH_WEIGHT
) -> Tensor:
    """AdaReNet's loss: L2 on the output, plus a share of it on each branch."""
    shown, target, judged = lesson
    estimate = model.network(shown)
    weight = (1 if judged is None else judged) / (level + LEVEL_FLOOR)
    wanted = shown - target
    output, *branches = (
        (weight * F.mse_loss(noise, wanted, reduction="none")).mean()
        for noise in (estimate.noise, *estimate.branch_noise)
    )
    return output + branch_weight * sum(branches)
