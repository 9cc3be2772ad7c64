"""The `enhance` and `denoise` commands."""

from typing import Annotated

import typer

from lowlight_cli.cli.batch_options import BatchOptions, batch_command
from lowlight_cli.cli.options import WhiteLevel
from lowlight_cli.methods import DEFAULT_DENOISER, DENOISERS, ENHANCER
lazy from lowlight_cli.api import Denoiser, Enhancer
lazy from lowlight_cli.cli.batch_run import Model, run_batch


@batch_command
def enhance(
    options: BatchOptions,
    strength: Annotated[
        float, typer.Option(min=0, max=2, help="Brightening. 0 leaves brightness and colour alone.")
    ] = 1.0,
    denoise: Annotated[
        float, typer.Option(min=0, max=1, help="Noise removal. 0 leaves the noise in.")
    ] = 1.0,
    white_level: WhiteLevel = None,
    sequence: Annotated[
        bool, typer.Option("--sequence", help="Hold exposure steady across each folder's frames.")
    ] = False,
) -> None:
    """Brighten dark photos and remove their noise."""

    def load_model() -> Model:
        enhancer = Enhancer(
            options.weights or ENHANCER,
            strength=strength,
            denoise=denoise,
            white_level=white_level,
            device=options.device,
            precision=options.precision,
            tile=options.tile,
        )
        return Model(enhancer, steadier=enhancer if sequence else None)

    run_batch(options, "enhanced/", load_model)


def _known_method(name: str) -> str:
    if name not in DENOISERS:
        raise typer.BadParameter(f"{name} is not one of {', '.join(DENOISERS)}")
    return name


@batch_command
def denoise(
    options: BatchOptions,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            callback=_known_method,
            help=f"{', '.join(DENOISERS)}. --weights takes its place.",
        ),
    ] = DEFAULT_DENOISER,
    strength: Annotated[
        float, typer.Option(min=0, max=1, help="How much of the noise to remove.")
    ] = 1.0,
) -> None:
    """Remove noise, and leave brightness and colour alone."""

    def load_model() -> Model:
        denoiser = Denoiser(
            options.weights or method,
            strength=strength,
            device=options.device,
            precision=options.precision,
            tile=options.tile,
        )
        return Model(denoiser)

    run_batch(options, "denoised/", load_model)
