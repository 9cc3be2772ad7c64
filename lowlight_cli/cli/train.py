"""The `train` command."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from tqdm import tqdm

from lowlight_cli.cli.console import say, show
from lowlight_cli.cli.failure import EXIT_INTERRUPTED, reported_errors, stop_on_interrupt
from lowlight_cli.cli.options import Debug, Device, Precision
from lowlight_cli.methods import METHODS
from lowlight_cli.training.request import TrainingRequest
lazy from lowlight_cli import api
lazy from lowlight_cli.imaging.read import lift_pillows_size_limit
lazy from lowlight_cli.weights.resolve import task_of


def train(
    images: Annotated[Path, typer.Option(metavar="DIR", help="Your noisy photos, or just one.")],
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{', '.join(METHODS)}. Default: denet.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="How long to train. Default: 3.")] = None,
    steps: Annotated[int | None, typer.Option(help="A step count, in place of --minutes.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: FOLDER-METHOD.safetensors.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="WEIGHTS", help="A name, file, hf:// address or scratch."),
    ] = None,
    size: Annotated[
        Literal["compact", "paper"] | None, typer.Option(help="Of a network from scratch.")
    ] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Second exposures of the same names, for n2n."),
    ] = None,
    val: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Holds input/ and reference/ to score on.")
    ] = None,
    seed: int = 0,
    device: Device = "auto",
    precision: Precision = "auto",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier run's files.")
    ] = False,
    debug: Debug = False,
) -> None:
    """Tune a model to the noise of your own photos."""
    with reported_errors(debug):
        request = TrainingRequest(
            images=images,
            method=method,
            start=start,
            size=size,
            minutes=minutes,
            steps=steps,
            out=out,
            pairs=pairs,
            val=val,
            seed=seed,
            device=device,
            precision=precision,
            resume=resume,
            overwrite=overwrite,
        )
        _run(request)


def _run(request: TrainingRequest) -> None:
    lift_pillows_size_limit()
    speaks = os.environ.get("RANK", "0") == "0"
    bar = tqdm(
        total=1,
        bar_format="training: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]",
        disable=not (speaks and sys.stderr.isatty()),
        delay=0.1,
        leave=False,
    )
    with stop_on_interrupt() as stop, bar:
        result = api.train(
            request,
            say=say if speaks else lambda line: None,
            on_progress=lambda fraction: bar.update(fraction - bar.n),
            stop=stop,
        )
    if speaks:
        for label, score in (("before", result.before), ("after", result.after)):
            if score:
                say(f"{label}: PSNR {score.psnr:.2f} dB, SSIM {score.ssim:.4f}")
        if result.improved:
            say(f"Better than the start on held-out crops, after {result.steps} steps.")
        else:
            say("Nothing clearly beat the starting weights, so those were written unchanged.")
        say(f"Wrote {result.weights} and {result.report}. To use it:")
        task = ["lowlight", task_of(result.method), str(request.images)]
        show(shlex.join([*task, "--weights", str(result.weights)]))
        if result.interrupted:
            say("Interrupted. The same command with --resume goes on.")
    if result.interrupted:
        raise typer.Exit(EXIT_INTERRUPTED)
