"""Scores the bundled weights on the test sets, through the command's PNG output."""

import argparse
import shutil
from pathlib import Path

import numpy as np
from measures import lowlight, read_folder, row, scores, with_gaussian_noise
from PIL import Image

from lowlight_cli.methods import DEFAULT_DENOISER, DENOISERS, METHODS


def run(command: list[str], source: Path, out: Path) -> dict[str, np.ndarray]:
    shutil.rmtree(out, ignore_errors=True)
    lowlight(*command, source, out, "--format", "png")
    return read_folder(out)


def seams(command: list[str], source: Path, work: Path) -> str:
    small, large = (run([*command, "--tile", n], source, work / n) for n in ("256", "1024"))
    return f"{scores(small, large)[:, 0].min():.1f}"


def night(results: dict[str, np.ndarray], inputs: dict[str, np.ndarray]) -> str:
    blown, lifts, gains = [], [], []
    for stem, before in inputs.items():
        after = results[stem]
        blown.append(np.mean((before.max(2) < 230) & (after.max(2) >= 250)))
        gains.append(after.mean() / before.mean())
        darkest, brightest = np.percentile(before.mean(2), (2, 99))
        if darkest < 5 and brightest > 180:
            lifts.append(np.percentile(after.mean(2), 2) - darkest)
    return f"{max(blown):.2%} / {max(lifts):.1f} / {np.median(gains):.2f}"


def enhancer(data: Path, work: Path) -> None:
    for name, options in (("lol", []), ("sice", []), ("sidd", ["--strength", "0"])):
        results = run(["enhance", *options], data / name / "test/input", work / name)
        means = scores(results, read_folder(data / name / "test/reference")).mean(0)
        row(name, "{:.2f} / {:.3f} / {:.2f}".format(*means))
    kept = scores(run(["enhance"], data / "kodak", work / "kodak"), read_folder(data / "kodak"))
    row(
        "kodak against itself, median / worst",
        f"{np.median(kept[:, 0]):.1f} / {kept[:, 0].min():.1f}",
    )
    results = run(["enhance"], data / "night", work / "night")
    row("night: blown / black lift / gain", night(results, read_folder(data / "night")))
    for name in ("lol/test/input", "fullsize"):
        row(f"tile agreement, {name}", seams(["enhance"], data / name, work))


def gaussian_set(clean: Path, sigma: int, work: Path) -> tuple[Path, Path]:
    folder = work / f"{clean.name}-{sigma}-input"
    if not folder.exists():
        folder.mkdir(parents=True)
        for stem, image in with_gaussian_noise(read_folder(clean), sigma).items():
            Image.fromarray(image).save(folder / f"{stem}.png", compress_level=1)
    return folder, clean


def denoiser(method: str, data: Path, work: Path) -> None:
    def real(name: str) -> tuple[Path, Path]:
        return data / name / "test/input", data / name / "test/reference"

    sets = {"sidd": real("sidd"), "bsd68-25": gaussian_set(data / "bsd68", 25, work)}
    if method == DEFAULT_DENOISER:
        sets |= {f"kodak-{s}": gaussian_set(data / "kodak", s, work) for s in (25, 50)}
        sets |= {"polyu": real("polyu"), "fmd": real("fmd"), "kodak-0": (data / "kodak",) * 2}
    command = ["denoise", "--method", method]
    for name, (source, reference) in sets.items():
        means = scores(run(command, source, work / method / name), read_folder(reference)).mean(0)
        row(method, name, "{:.2f} / {:.3f}".format(*means))
    if method == DEFAULT_DENOISER:
        for name in ("lol/test/input", "fullsize"):
            row(method, f"tile agreement, {name}", seams(command, data / name, work))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=METHODS)
    parser.add_argument("--work", type=Path, default=Path("runs/quality"), help="keeps the outputs")
    arguments = parser.parse_args()
    for method in arguments.methods:
        if method in DENOISERS:
            denoiser(method, arguments.data, arguments.work)
        else:
            enhancer(arguments.data, arguments.work / method)
