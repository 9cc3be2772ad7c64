"""What `lowlight train` gains on a set's noisy photos, and what it costs where it cannot help."""

import argparse
import shutil
from pathlib import Path
from typing import NamedTuple

from measures import lowlight, read_folder, row, scores
from quality import gaussian_set, run

from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER
from lowlight_cli.weights.format import read_header


class Case(NamedTuple):
    method: str
    images: Path
    scored_on: dict[str, tuple[Path, Path]]  # inputs and references
    seeds: int = 3
    training: tuple[str, ...] = ()
    restoring: tuple[str, ...] = ()


def cases(data: Path, work: Path) -> dict[str, Case]:
    def pairs(name: str) -> dict[str, tuple[Path, Path]]:
        return {name: (data / name / "input", data / name / "reference")}

    clean, polyu = data / "clean/val", data / "polyu/val/input"
    general = {"clean/val": (clean, clean), "clean/val, sigma 25": gaussian_set(clean, 25, work)}
    one_photo = min((data / "sidd/train").iterdir())
    fmd, unlit, scratch = data / "fmd/train", ("--strength", "0"), ("--from", "scratch")
    return {
        "fmd-n2v": Case("n2v-eq+", fmd, pairs("fmd/test"), 1),
        "fmd-denet": Case(ENHANCER, fmd, pairs("fmd/test"), 1, restoring=unlit),
        "scratch": Case("n2v-eq+", data / "sidd/train", pairs("sidd/test"), 1, scratch),
        "sidd": Case(DEFAULT_DENOISER, data / "sidd/val/input", pairs("sidd/val"), 1),
        "lol": Case(ENHANCER, data / "lol/val/input", pairs("lol/val")),
        "night": Case(ENHANCER, data / "night", pairs("lol/val")),
        "polyu": Case(DEFAULT_DENOISER, polyu, pairs("polyu/val")),
        "clean": Case(DEFAULT_DENOISER, clean, general),
        "single": Case(DEFAULT_DENOISER, one_photo, pairs("sidd/val") | general),
    }


def measure(name: str, case: Case, minutes: float, work: Path) -> None:
    def report(label: str, weights: object) -> None:
        task = "enhance" if case.method == ENHANCER else "denoise"
        for title, (inputs, references) in case.scored_on.items():
            results = run([task, "--weights", weights, *case.restoring], inputs, work / "out")
            means = scores(results, read_folder(references)).mean(0)
            row(name, label, title, "{:.2f} / {:.3f}".format(*means))

    report("bundled", case.method)
    for seed in range(case.seeds):
        weights = work / f"{name}-{seed}.safetensors"
        options = ["--method", case.method, "--minutes", minutes, "--seed", seed, *case.training]
        lowlight("train", "--images", case.images, "--out", weights, "--overwrite", *options)
        recipe = read_header(weights).recipe
        label = f"seed {seed}, {recipe['steps']} steps"
        if recipe["improved"]:
            report(label, weights)
        else:
            row(name, label, "the start was kept")
    shutil.rmtree(work / "out")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--work", type=Path, default=Path("runs/tuning"), help="keeps the weights")
    arguments = parser.parse_args()
    known = cases(arguments.data, arguments.work)
    for name in arguments.cases or known:
        measure(name, known[name], arguments.minutes, arguments.work)
