"""Trains the weights that a recipe file describes: `python -m lowlight_cli.training.recipes`."""

import os
import shutil
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import cv2
import torch
import typer
from tqdm import tqdm

from lowlight_cli.cli.failure import reported_errors
from lowlight_cli.errors import UsageError
from lowlight_cli.inference.device import choose_device, choose_precision
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.models.contract import Model
from lowlight_cli.models.convolution import zeroed
from lowlight_cli.models.denoiser import DenoiserConfig
from lowlight_cli.models.unet import Residual
from lowlight_cli.training.checkpoint import load_checkpoint, save_checkpoint
from lowlight_cli.training.loop import Schedule, Trainer
from lowlight_cli.training.prefetch import prefetched
from lowlight_cli.training.stages import Stage, stage_course
from lowlight_cli.weights.format import load_weights, read_header, save_weights

CHECKPOINT_STEPS = 500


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


def trained(
    name: str,
    recipes: dict[str, Recipe],
    data: Path,
    work: Path,
    device: torch.device,
    workers: int,
) -> Path:
    """The weights, in `work`. What is there already, finished or not, is not trained again."""
    recipe, path = recipes[name], work / f"{name}.safetensors"
    stages = [stage.record for stage in recipe.stages]
    if path.exists() and read_header(path).recipe["stages"] == stages:
        return path
    model = _untrained(recipe)
    if recipe.start:
        start = trained(recipe.start, recipes, data, work, device, workers)
        _begin_from(load_weights(start), model)
    model.to(device)
    for number, stage in enumerate(recipe.stages):
        # Exposure is a few numbers for a whole photo, which bf16 would round visibly.
        precision = "fp32" if stage.objective == "lighting" else choose_precision("auto", device)
        checkpoint = work / f"{name}.{number}.checkpoint"
        settings = {"stages": stages[: number + 1]}
        state = load_checkpoint(checkpoint, settings) if checkpoint.exists() else None
        left = range(len(state["losses"]) if state else 0, stage.steps)
        objective = prefetched(stage_course(model, stage, data), number, left, device, workers)
        schedule = Schedule(stage.learning_rate, stage.steps, seed=number)
        trainer = Trainer(model, objective, schedule, precision)
        if state:
            trainer.restore(state)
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
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Processes that simulate. Default on a GPU: all cores."),
    ] = None,
    debug: bool = False,
) -> None:
    with reported_errors(debug):
        known = read_recipes(recipes)
        if unknown := set(names or ()) - set(known):
            raise UsageError(f"no recipe for {', '.join(unknown)}; there are {', '.join(known)}")
        chosen = choose_device(device)
        if workers is None:
            workers = 0 if chosen.type == "cpu" else (os.process_cpu_count() or 1) - 1
        if workers:
            cv2.setNumThreads(0)  # the workers fill the cores, and threads do not survive a fork
        for folder in (out, work):
            folder.mkdir(parents=True, exist_ok=True)
        for name in names or [name for name, recipe in known.items() if name == recipe.method]:
            shutil.copy(trained(name, known, data, work, chosen, workers), out)


if __name__ == "__main__":
    typer.run(main)
