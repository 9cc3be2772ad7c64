"""One stage of a recipe: what it draws, and the loss on that."""

from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.batch.find import find_images
from lowlight_cli.errors import UsageError
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.samples import as_rgb
from lowlight_cli.methods import objective_and_network
from lowlight_cli.models.contract import Model
from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.denoiser import DenoiserModel
from lowlight_cli.training.batch import Batches, random_crops
from lowlight_cli.training.darkening import ThumbnailBatches, Thumbnails
from lowlight_cli.training.denet_light import lighting_loss
from lowlight_cli.training.denet_noise import neighbour_loss, simulated_noise_loss
from lowlight_cli.training.denet_paper import paper_loss
from lowlight_cli.training.denoising import BRANCH_WEIGHT, LESSONS, Lesson, lesson_loss
from lowlight_cli.training.prefetch import Course
from lowlight_cli.training.simulated import SECOND_NOISE, SimulatedBatches


@dataclass(frozen=True)
class Stage:
    objective: str  # "denoising", or for DEnet "noise", "lighting" or "paper"
    steps: int
    learning_rate: float
    batch: int
    side: int = 0
    clean: list[str] = field(default_factory=list)  # folders to simulate on
    real: list[str] = field(default_factory=list)  # folders to take as they are
    sensors: dict[str, float] = field(default_factory=dict)
    spacing: int = 2  # Noise2Void takes one in this many correlated pixels, along each axis
    real_share: float = 0.0  # of the steps of a "noise" stage
    second_noise: float = SECOND_NOISE  # of Noise2Noise's target, as a share of the input's
    collage: bool = False  # each crop is four scenes
    soft_colour: float = 0.0  # the share of scenes whose colour is blurred
    branch_weight: float = BRANCH_WEIGHT  # of each of AdaReNet's branches, in the loss

    @property
    def record(self) -> dict[str, Any]:
        """What checkpoints and weights keep. A default is left out, so fields can be added."""
        defaults = asdict(Stage("", 0, 0, 0))
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}


@cache
def _folder(path: Path) -> list[np.ndarray]:
    photos = [as_rgb(read_picture(file).planes[0]) for file in find_images(path)]
    if not photos or any(photo.dtype != np.uint8 for photo in photos):
        raise UsageError(f"{path}: expected a folder of 8-bit photos")
    return photos


def stage_course(model: Model, stage: Stage, data: Path) -> Course:
    clean, real = (
        [photo for folder in folders for photo in _folder(data / folder)]
        for folders in (stage.clean, stage.real)
    )
    simulated = SimulatedBatches(
        clean,
        stage.sensors,
        stage.batch,
        stage.side,
        spacing=stage.spacing,
        second_noise=stage.second_noise,
        collage=stage.collage,
        soft_colour=stage.soft_colour,
    )
    if isinstance(model, DenoiserModel):
        objective, _ = objective_and_network(model.config.method)
        return Course(
            partial(_level_and_lesson, simulated, objective),
            lambda drawn, _: lesson_loss(model, Lesson(*drawn[1:]), drawn[0], stage.branch_weight),
        )
    assert isinstance(model, DEnet)
    if stage.objective == "lighting":
        return Course(
            partial(_thumbnails, ThumbnailBatches(clean, real, stage.batch)),
            lambda drawn, _: lighting_loss(model, Thumbnails(*drawn)),
        )
    if stage.objective == "paper":
        return Course(
            partial(_real_crops, real, stage), lambda drawn, rng: paper_loss(model, drawn[0], rng)
        )
    return Course(partial(_real_or_simulated, real, simulated, stage), partial(_noise_loss, model))


# What draws is named and not nested, so that it can be sent to another process.
def _level_and_lesson(simulated: Batches, objective: str, rng: Generator) -> list[Tensor]:
    batch = simulated(rng)
    return [batch.level, *(part for part in LESSONS[objective](batch, rng) if part is not None)]


def _thumbnails(batches: ThumbnailBatches, rng: Generator) -> list[Tensor]:
    return list(batches(rng))


def _real_crops(real: list[np.ndarray], stage: Stage, rng: Generator) -> list[Tensor]:
    return [random_crops(rng, real, stage.batch, 2 * stage.side)]


def _real_or_simulated(
    real: list[np.ndarray], simulated: Batches, stage: Stage, rng: Generator
) -> list[Tensor]:
    """Noisy crops, followed by their scenes if they are simulated."""
    if rng.random() < stage.real_share:
        return _real_crops(real, stage, rng)
    batch = simulated(rng)
    assert batch.scene is not None
    return [batch.noisy, batch.scene]


def _noise_loss(model: DEnet, drawn: list[Tensor], rng: Generator) -> Tensor:
    if len(drawn) == 1:
        return neighbour_loss(model, drawn[0], rng)
    return simulated_noise_loss(model, *drawn)
