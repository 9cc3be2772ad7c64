"""Checks a GPU: agreement with the CPU, recovery from running out of memory, speed, the tests."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import torch
from measures import lowlight, row
from speed import dark_photo

from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.write import write_picture
from lowlight_cli.inference.device import DTYPES, choose_device, computing_in
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.overview import PlaneOverview
from lowlight_cli.inference.runner import Runner
from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER, METHODS
from lowlight_cli.models.contract import Look
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights

AGREEMENT = 50  # dB
BATCHES = (1, 4, 8)
CPU = torch.device("cpu")
LEVELS = Levels.declared(255)
FOLDER_PHOTOS = 40


def runner_for(method, device, precision):
    return Runner(load_weights(bundled_weights()[method]), device, precision)


def restored(runner, photo):
    return runner.run(photo, LEVELS, Look())["image"]


def rate(work, pixels, repeats=3):
    """Megapixels a second, after one call to warm up. `work` must wait for its result."""
    work()
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return f"{repeats * pixels / 1e6 / (time.perf_counter() - started):.0f}"


@torch.inference_mode()
def model_rate(runner, photo):
    """On tiles that are on the device already."""
    side, count = runner.tile, runner.batch
    tiles = LEVELS.to_unit(photo[None, :side, :side].repeat(count, 0), runner.device)
    with computing_in(runner.precision, runner.device):
        context = runner.model.survey(PlaneOverview(photo, LEVELS, runner.device), Look())

        def work():
            runner.model(tiles, context, [(0, 0)] * count)["image"].sum().item()

        return rate(work, tiles[:, 0].numel(), 10)


def plain_rate(method, photo, device, tile=512):
    """The yardstick: the denoising network alone, on one fp32 tile at a time."""
    model = load_weights(bundled_weights()[method]).eval().to(device)
    pixels = torch.from_numpy(photo[: len(photo) // 8 * 8, : photo.shape[1] // 8 * 8])

    @torch.inference_mode()
    def work():
        for strip in pixels.permute(2, 0, 1)[None].split(tile, 2):
            for part in strip.split(tile, 3):
                model.find_noise(part.to(device) / 255).cpu()

    return rate(work, pixels[..., 0].numel(), 1)


def speed_table(photo, device):
    pixels = photo[..., 0].size
    row("Method", "Precision", *(f"{n} a batch: model / photo" for n in BATCHES), "Plain loop")
    row(*["---"] * (3 + len(BATCHES)))
    for method in (ENHANCER, DEFAULT_DENOISER):
        for precision in DTYPES:
            runner, cells = runner_for(method, device, precision), []
            for runner.batch in BATCHES:
                whole = rate(lambda runner=runner: restored(runner, photo), pixels)
                cells.append(f"{model_rate(runner, photo)} / {whole}")
            plain = plain_rate(method, photo, device) if precision == "fp32" else ""
            row(f"`{method}`", precision, *cells, plain)


def agreement_table(photo, device):
    """Gives the lowest figure."""
    row("Method", *DTYPES, "fp32 in 200 MB")
    row(*["---"] * (2 + len(DTYPES)))
    total, lowest = torch.cuda.get_device_properties(device).total_memory, []
    for method in METHODS:
        expected = restored(runner_for(method, CPU, "fp32"), photo)
        results = [restored(runner_for(method, device, precision), photo) for precision in DTYPES]
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(200e6 / total, device)
        results.append(restored(runner_for(method, device, "fp32"), photo))
        torch.cuda.set_per_process_memory_fraction(1.0, device)
        figures = [psnr(result, expected, 255) for result in results]
        row(f"`{method}`", *(f"{figure:.1f}" for figure in figures))
        lowest.append(min(figures))
    return min(lowest)


def folder_table(photo, device, work):
    pixels, data = photo[..., 0].size, cv2.imencode(".jpg", photo)[1].tobytes()
    (work / "in").mkdir()
    for index in range(FOLDER_PHOTOS):
        (work / "in" / f"{index}.jpg").write_bytes(data)
    first = work / "in" / "0.jpg"
    picture = read_picture(first)
    row("JPEG on one core: reading", rate(lambda: read_picture(first), pixels))
    row("The same: writing", rate(lambda: write_picture(picture, work / "copy.jpg"), pixels))
    for command in ("enhance", "denoise"):
        one, many = (
            lowlight(command, source, work / (command + suffix), "--device", device).seconds
            for source, suffix in ((first, ".jpg"), (work / "in", ""))
        )
        further = (FOLDER_PHOTOS - 1) * pixels / 1e6 / (many - one)
        row(f"`{command}`", f"one in {one:.1f} s", f"all in {many:.1f} s", f"{further:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--skip-tests", action="store_true")
    arguments = parser.parse_args()
    gpu, large = choose_device(arguments.device), dark_photo(6000, 4000)
    print(f"{torch.cuda.get_device_name(gpu)}, PyTorch {torch.__version__}\n\nMP/s at 24 MP:\n")
    speed_table(large, gpu)
    print("\nPSNR against the CPU in fp32:\n")
    agrees = agreement_table(dark_photo(2000, 1500), gpu) >= AGREEMENT
    print(f"\nMP/s, start-up aside, on {FOLDER_PHOTOS} JPEGs of 24 MP:\n")
    with tempfile.TemporaryDirectory() as folder:
        folder_table(large, gpu, Path(folder))
    tests = [sys.executable, "-m", "pytest", Path(__file__).parents[1] / "tests"]
    sys.exit(not (agrees and (arguments.skip_tests or subprocess.run(tests).returncode == 0)))
