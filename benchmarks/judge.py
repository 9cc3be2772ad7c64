"""Checks the training judge's verdicts against true PSNR on the validation pairs."""

import argparse
import copy
from pathlib import Path

import numpy as np
import torch
from measures import read_folder, row
from quality import gaussian_set

from lowlight_cli.batch.find import find_images
from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.inference.device import choose_precision
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.runner import Runner
from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER
from lowlight_cli.models.contract import Look
from lowlight_cli.training.crops import gather_crops
from lowlight_cli.training.judge import Judge
from lowlight_cli.training.loop import Schedule, Trainer
from lowlight_cli.training.own_photos import own_photos_objective
from lowlight_cli.training.tuning import TUNING_RATE
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights

CPU = torch.device("cpu")
PRECISION = choose_precision("auto", CPU)
# Going backwards or too far makes models that are worse in realistic ways.
REACHES = (-0.5, 0.5, 0.8, 1.0, 1.5)


def check(method: str, name: str, inputs: Path, references: Path, steps: int) -> None:
    noisy, wanted = read_folder(inputs), read_folder(references)

    def true_psnr(model):
        runner, levels = Runner(copy.deepcopy(model), CPU, PRECISION), Levels.declared(255)
        results = (runner.run(noisy[stem], levels, Look(brighten=0))["image"] for stem in wanted)
        return np.mean([psnr(*pair, 255) for pair in zip(results, wanted.values(), strict=True)])

    photos, rng = list(find_images(inputs)), np.random.default_rng(0)
    crops = gather_crops(photos, None, Levels.used, rng, print)
    model = load_weights(bundled_weights()[method])
    start, before = copy.deepcopy(model.state_dict()), true_psnr(model)
    judge = Judge(crops.held_out, model, PRECISION)
    objective = own_photos_objective(model, crops.training, PRECISION, from_scratch=False)
    list(Trainer(model, objective, Schedule(TUNING_RATE, steps), PRECISION).run())
    trained, cells = copy.deepcopy(model.state_dict()), []
    for reach in REACHES:
        model.load_state_dict({k: start[k].lerp(value, reach) for k, value in trained.items()})
        gain = f"{true_psnr(model) - before:+.2f}"
        cells.append(f"**{gain}**" if judge(model).sure else gain)
    row(f"`{method}`", name, *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=(ENHANCER, DEFAULT_DENOISER, "n2v-eq+"))
    parser.add_argument("--steps", type=int, default=200)
    arguments = parser.parse_args()
    data, clean = arguments.data, arguments.data / "clean/val"
    sets = {n: (data / n / "val/input", data / n / "val/reference") for n in ("sidd", "polyu")}
    sets |= {"sigma 25": gaussian_set(clean, 25, Path("runs/judge")), "clean": (clean, clean)}
    print("True gain in dB; bold where the judge accepts.\n")
    row("Method", "Set", *(f"Reach {reach}" for reach in REACHES))
    for method in arguments.methods:
        for name, folders in sets.items():
            check(method, name, *folders, arguments.steps)
