"""Each method through the command and the Python API, and how well its network uses the CPU."""

import statistics
import tempfile
import threading
import time
import timeit
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import torch
from measures import lowlight, row
from speed import dark_photo
from torch.utils.flop_counter import FlopCounterMode

from lowlight_cli.api import Denoiser, Enhancer, TrainingRequest, train
from lowlight_cli.inference.device import DTYPES, choose_precision, computing_in
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.runner import Runner
from lowlight_cli.methods import ENHANCER, METHODS
from lowlight_cli.models.contract import Look
from lowlight_cli.models.convolution import expand_filters
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights

CPU = torch.device("cpu")
PRECISION = choose_precision("auto", CPU)


def fastest(work, repeats=3):
    return min(timeit.repeat(work, number=1, repeat=repeats))


@torch.inference_mode()
def peak_flops():
    """Of a wide convolution that stays in the cache."""
    layout = {"dtype": DTYPES[PRECISION], "memory_format": torch.channels_last}
    x, filters = torch.randn(8, 256, 64, 64).to(**layout), torch.randn(256, 256, 3, 3).to(**layout)
    seconds = fastest(lambda: torch.conv2d(x, filters, padding=1), 30)
    return 2 * x[:, 0].numel() * filters.numel() / seconds


def network_cost(method, photo):
    """The seconds that the busiest lane spends in the network, and the FLOP of all lanes.

    FLOP are those of direct convolution, so with Winograd's they can pass the peak.
    """
    runner = Runner(load_weights(bundled_weights()[method]), CPU, PRECISION)
    direct = load_weights(bundled_weights()[method]).eval()
    expand_filters(direct)
    name = "refnet" if method == ENHANCER else "network"
    network = runner.model.get_submodule(name)
    seconds, calls = Counter(), []

    def before(_, inputs):
        calls.append((inputs[0].shape, inputs[1:]))
        seconds[threading.get_ident()] -= time.perf_counter()

    def after(*_):
        seconds[threading.get_ident()] += time.perf_counter()

    with network.register_forward_pre_hook(before), network.register_forward_hook(after):
        runner.run(photo, Levels.declared(255), Look())
    shape, context = calls[0]  # all tiles have one shape
    with (
        torch.inference_mode(),
        computing_in(PRECISION, CPU),
        FlopCounterMode(display=False) as flop,
    ):
        direct.requires_grad_(False).get_submodule(name)(torch.rand(shape), *context)
    return max(seconds.values()), flop.get_total_flops() * len(calls)


def training_step(method, photo, work):
    times = []
    request = TrainingRequest(photo, method, steps=20, out=work / f"{method}.safetensors")
    train(request, on_progress=lambda _: times.append(time.perf_counter()))
    return statistics.median(np.diff(times))


def measure(method, work, peak):
    large, small = dark_photo(4000, 3000), dark_photo(640, 480)
    for name, photo in (("large.jpg", large), ("small.png", small)):
        cv2.imwrite(str(work / name), photo)
    task = ["enhance"] if method == ENHANCER else ["denoise", "--method", method]
    command = lowlight(*task, work / "large.jpg", work / f"{method}.jpg").seconds
    restore = Enhancer() if method == ENHANCER else Denoiser(method)
    calls = fastest(lambda: restore(small)), fastest(lambda: restore(large), 1)
    seconds, flop = network_cost(method, large)
    step = training_step(method, work / "small.png", work)
    row(
        f"`{method}`",
        f"{command:.1f}",
        f"{seconds / command:.0%}",
        f"{flop / seconds / peak:.0%}",
        *(f"{x:.2f}" for x in (calls[1], calls[0], step)),
    )


if __name__ == "__main__":
    peak = peak_flops()
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s in {PRECISION}. Times are in seconds.\n")
    shares = "The network's share of that", "Its share of the peak"
    row("Method", "Command, 12 MP", *shares, "API, 12 MP", "API, 0.3 MP", "Training step")
    row(*["---"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        for method in METHODS:
            measure(method, Path(folder), peak)
