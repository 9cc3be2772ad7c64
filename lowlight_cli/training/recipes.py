"""Trains the weights that a recipe file describes: `python -m lowlight_cli.training.recipes`."""

import shutil
import tomllib
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from numpy.random import Generator
from torch import Tensor
from tqdm import tqdm

from lowlight_cli.batch.find import find_images
from lowlight_cli.cli.failure import reported_errors
from lowlight_cli.errors import UsageError
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.samples import as_rgb
from lowlight_cli.inference.device import choose_device, choose_precision
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.models.contract import Model
from lowlight_cli.models.convolution import zeroed
from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.denoiser import DenoiserConfig, DenoiserModel
from lowlight_cli.models.unet import Residual
from lowlight_cli.training.batch import random_crops
from lowlight_cli.training.checkpoint import load_checkpoint, save_checkpoint
from lowlight_cli.training.darkening import ThumbnailBatches
from lowlight_cli.training.denet_light import lighting_loss
from lowlight_cli.training.denet_noise import neighbour_loss, simulated_noise_loss
from lowlight_cli.training.denet_paper import paper_loss
from lowlight_cli.training.denoising import BRANCH_WEIGHT, denoising_loss
from lowlight_cli.training.loop import Objective, Schedule, Trainer
from lowlight_cli.training.simulated import SECOND_NOISE, SimulatedBatches
from lowlight_cli.weights.format import load_weights, read_header, save_weights

CHECKPOINT_STEPS = 500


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


@dataclass(frozen=True)
class Recipe:
    method: str
    stages: list[Stage]
    credit: str
    size: str = "compact"
    start: str = ""  # an earlier recipe, whose matching layers this one begins with
    depths: list[int] = field(default_factory=list)  # of a denoiser's U-Net, in place of the size's


def read_recipes(path: Path) -> dict[str, Recipe]:
    table = tomllib.loads(path.read_text("utf-8"))
    credits, mixtures = table["credits"], table["sensors"]
    recipes: dict[str, Recipe] = {}
    for name, row in table["recipes"].items():
        stages = [
            Stage(**stage | {"sensors": mixtures[stage["sensors"]] if "sensors" in stage else {}})
            for stage in row["stages"]
        ]
        earlier = recipes[row["start"]].stages if "start" in row else []
        folders = dict.fromkeys(f for stage in earlier + stages for f in stage.clean + stage.real)
        credit = " ".join(credits[folder] for folder in folders)
        recipes[name] = Recipe(**{"method": name} | row | {"stages": stages, "credit": credit})
    return recipes


@cache
def _folder(path: Path) -> list[np.ndarray]:
    photos = [as_rgb(read_picture(file).planes[0]) for file in find_images(path)]
    if not photos or any(photo.dtype != np.uint8 for photo in photos):
        raise UsageError(f"{path}: expected a folder of 8-bit photos")
    return photos


def stage_objective(model: Model, stage: Stage, data: Path) -> Objective:
    device = next(model.parameters()).device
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
        return lambda rng: denoising_loss(
            model, simulated(rng).to(device), rng, stage.branch_weight
        )
    assert isinstance(model, DEnet)

    def real_crops(rng: Generator) -> Tensor:
        return random_crops(rng, real, stage.batch, 2 * stage.side).to(device)

    def noise_loss(rng: Generator) -> Tensor:
        if rng.random() < stage.real_share:
            return neighbour_loss(model, real_crops(rng), rng)
        return simulated_noise_loss(model, simulated(rng).to(device))

    if stage.objective == "lighting":
        thumbnails = ThumbnailBatches(clean, real, stage.batch)
        return lambda rng: lighting_loss(model, thumbnails(rng).to(device))
    if stage.objective == "paper":
        return lambda rng: paper_loss(model, real_crops(rng), rng)
    return noise_loss


def _untrained(recipe: Recipe) -> Model:
    config = preset(recipe.method, recipe.size)
    if recipe.depths:
        assert isinstance(config, DenoiserConfig)
        config = config.with_depths(tuple(recipe.depths))
    torch.manual_seed(0)
    return build_model(config)


def _begin_from(start: Model, model: Model) -> None:
    """Blocks that `start` lacks begin as the identity."""
    for block in model.modules():
        if isinstance(block, Residual):
            zeroed(block.second)
    model.load_state_dict(start.state_dict(), strict=False)


def trained(name: str, recipes: dict[str, Recipe], data: Path, work: Path, device: str) -> Path:
    """The weights, in `work`. What is there already, finished or not, is not trained again."""
    recipe, chosen, path = recipes[name], choose_device(device), work / f"{name}.safetensors"
    stages = [stage.record for stage in recipe.stages]
    if path.exists() and read_header(path).recipe["stages"] == stages:
        return path
    model = _untrained(recipe)
    if recipe.start:
        _begin_from(load_weights(trained(recipe.start, recipes, data, work, device)), model)
    model.to(chosen)
    for number, stage in enumerate(recipe.stages):
        # Exposure is a few numbers for a whole photo, which bf16 would round visibly.
        precision = "fp32" if stage.objective == "lighting" else choose_precision("auto", chosen)
        schedule = Schedule(stage.learning_rate, stage.steps, seed=number)
        trainer = Trainer(model, stage_objective(model, stage, data), schedule, precision)
        checkpoint = work / f"{name}.{number}.checkpoint"
        settings = {"stages": stages[: number + 1]}
        if checkpoint.exists():
            trainer.restore(load_checkpoint(checkpoint, settings))
        for _ in tqdm(trainer.run(), name, stage.steps, initial=trainer.step, mininterval=2):
            if trainer.step % CHECKPOINT_STEPS == 0 or trainer.step == stage.steps:
                save_checkpoint(checkpoint, trainer.state(), settings)
    record = {"start": recipe.start or "scratch", "stages": stages}
    save_weights(path, model, recipe=record, credit=recipe.credit, half=True)
    return path


def main(
    data: Annotated[Path, typer.Option(help="Holds the folders that the recipes name.")],
    names: Annotated[list[str] | None, typer.Argument(help="Default: the bundled ten.")] = None,
    recipes: Path = Path("weights/recipes.toml"),
    out: Path = Path("weights"),
    work: Annotated[Path, typer.Option(help="Checkpoints go here.")] = Path("runs"),
    device: str = "auto",
    debug: bool = False,
) -> None:
    with reported_errors(debug):
        known = read_recipes(recipes)
        if unknown := set(names or ()) - set(known):
            raise UsageError(f"no recipe for {', '.join(unknown)}; there are {', '.join(known)}")
        for folder in (out, work):
            folder.mkdir(parents=True, exist_ok=True)
        for name in names or [name for name, recipe in known.items() if name == recipe.method]:
            shutil.copy(trained(name, known, data, work, device), out)


if __name__ == "__main__":
    typer.run(main)
