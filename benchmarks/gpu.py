"""Checks a GPU: the tests, agreement with the CPU, recovery from running out of memory, speed."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import torch
from measures import row
from speed import dark_photo

from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.inference.device import DTYPES, choose_device
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.runner import Runner
from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER
from lowlight_cli.models.contract import Look
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights

AGREEMENT = 50  # dB


def restore(method, photo, device, precision, batch=1, repeats=1):
    """The result, and the last repeat's megapixels a second."""
    runner = Runner(load_weights(bundled_weights()[method]), device, precision)
    runner.batch = batch
    for _ in range(repeats):
        started = time.perf_counter()
        result = runner.run(photo, Levels.declared(255), Look())["image"]
    return result, photo[..., 0].size / 1e6 / (time.perf_counter() - started)


@torch.inference_mode()
def plain_loop(method, photo, device, tile=512):
    """The yardstick, in megapixels a second: the network alone on one fp32 tile at a time."""
    model = load_weights(bundled_weights()[method]).eval().to(device)
    image = torch.from_numpy(photo).permute(2, 0, 1)[None] / 255
    image = image[..., : len(photo) // 8 * 8, : photo.shape[1] // 8 * 8]
    for _ in range(2):
        started = time.perf_counter()
        for strip in image.split(tile, 2):
            for part in strip.split(tile, 3):
                model.find_noise(part.to(device)).cpu()
    return image[0, 0].numel() / 1e6 / (time.perf_counter() - started)


def main(device, width):
    photo, agreements = dark_photo(width, width * 2 // 3), []
    row("Method", "Precision", "Tiles a batch", "MP/s", "dB against CPU fp32")
    row(*["---"] * 5)
    for method in (ENHANCER, DEFAULT_DENOISER, "n2v-eq+"):
        expected, _ = restore(method, photo, torch.device("cpu"), "fp32")
        row(method, "fp32, plain loop", 1, f"{plain_loop(method, photo, device):.1f}", "")
        for precision in DTYPES:
            for batch in (1, 4, 8):
                result, rate = restore(method, photo, device, precision, batch, repeats=2)
                agreements.append(psnr(result, expected, 255))
                row(method, precision, batch, f"{rate:.1f}", f"{agreements[-1]:.1f}")
    if device.type == "cuda":
        torch.cuda.empty_cache()
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(200e6 / total, device)
        result, rate = restore(method, photo, device, "fp32", batch=8)
        agreements.append(psnr(result, expected, 255))
        row(method, "fp32 in 200 MB", "shrinking", f"{rate:.1f}", f"{agreements[-1]:.1f}")
    return min(agreements) >= AGREEMENT


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--width", type=int, default=6000)
    parser.add_argument("--skip-tests", action="store_true")
    arguments = parser.parse_args()
    agrees = main(choose_device(arguments.device), arguments.width)
    tests = [sys.executable, "-m", "pytest", Path(__file__).parents[1] / "tests"]
    sys.exit(not (agrees and (arguments.skip_tests or subprocess.run(tests).returncode == 0)))
