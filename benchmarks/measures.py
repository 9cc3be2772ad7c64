"""What the benchmarks share: running the command, reading folders, and the quality measures."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lowlight_cli.batch.find import find_images
from lowlight_cli.imaging.metrics import psnr, ssim
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.samples import as_rgb


class Cost(NamedTuple):
    seconds: float
    peak_gigabytes: float


def lowlight(*arguments: object) -> Cost:
    """Runs the installed command to its end."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("lowlight"), *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        errors = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(errors)
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)


def read_folder(folder: Path) -> dict[str, np.ndarray]:
    """8-bit RGB by stem, in the order of the names."""
    return {path.stem: as_rgb(read_picture(path).planes[0]) for path in sorted(find_images(folder))}


def with_gaussian_noise(images: dict[str, np.ndarray], sigma: float) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    return {
        stem: (image + rng.normal(0, sigma, image.shape)[..., ::-1])
        .clip(0, 255)
        .round()
        .astype("u1")
        for stem, image in images.items()
    }


def scores(results: dict[str, np.ndarray], references: dict[str, np.ndarray]) -> np.ndarray:
    """A row a picture: PSNR, SSIM, and PSNR once the mean brightness is matched."""
    rows = []
    for stem, reference in references.items():
        result = results[stem]
        matched = (result * (reference.mean() / result.mean())).clip(0, 255).round()
        rows.append(
            [f(x, reference, 255) for f, x in ((psnr, result), (ssim, result), (psnr, matched))]
        )
    return np.array(rows)


def row(*cells: object) -> None:
    """One line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
