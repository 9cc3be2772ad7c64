"""The options that `enhance` and `denoise` share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Concatenate

import typer

from lowlight_cli.cli.failure import reported_errors
from lowlight_cli.cli.options import Debug, Device, Json, Precision
from lowlight_cli.imaging.formats import DEFAULT_MAX_PIXELS, OUTPUT_FORMATS, format_of_suffix


def _format_named(name: str | None) -> str | None:
    if name is None:
        return None
    format = format_of_suffix(name)
    if format not in OUTPUT_FORMATS:
        raise typer.BadParameter(f"{name} is not one of {', '.join(OUTPUT_FORMATS)}")
    return format


def _flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


@dataclass(frozen=True)
class BatchOptions:
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="SRC",
            help="A photo or a folder. Default: the photos directly in the current folder.",
        ),
    ] = None
    destination: Annotated[
        str | None,
        typer.Argument(
            metavar="DST",
            help="A folder, or a file name for one photo. Default: enhanced/ or denoised/.",
        ),
    ] = None
    weights: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A bundled name, a .safetensors file, or hf://owner/repo[@revision][/file].",
        ),
    ] = None
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            callback=_format_named,
            help=f"{', '.join(OUTPUT_FORMATS)}. Default: each photo's own.",
        ),
    ] = None
    quality: Annotated[
        int | None, typer.Option(min=1, max=100, help="For lossy formats. JPEG's default is 95.")
    ] = None
    strip_metadata: Annotated[
        bool, _flag("--strip-metadata", "Keep only the colour profile and the orientation.")
    ] = False
    layers: Annotated[
        bool, _flag("--layers", "Also write the model's layers, such as the removed noise.")
    ] = False
    compare: Annotated[
        bool, _flag("--compare", "Also write a before/after sheet with 100% crops.")
    ] = False
    overwrite: Annotated[
        bool, _flag("--overwrite", "Replace any file in an output's way, except an input.")
    ] = False
    dry_run: Annotated[
        bool, _flag("--dry-run", "Show what would be written, skipped and refused.")
    ] = False
    as_json: Json = False
    max_pixels: Annotated[
        int, typer.Option(min=1, help="Refuse larger pictures without decoding them.")
    ] = DEFAULT_MAX_PIXELS
    device: Device = "auto"
    precision: Precision = "auto"
    tile: Annotated[
        int | None,
        typer.Option(metavar="N", help="Tile side in pixels. Smaller needs less memory."),
    ] = None
    debug: Debug = False


def batch_command(command: Callable[Concatenate[BatchOptions, ...], None]) -> Callable[..., None]:
    """Show Typer the fields of a command's first parameter as options beside the command's own."""
    shared = inspect.signature(BatchOptions).parameters
    _, *own = inspect.signature(command).parameters.values()

    @functools.wraps(command)
    def run(**values: Any) -> None:
        options = BatchOptions(**{name: values.pop(name) for name in shared})
        with reported_errors(options.debug):
            command(options, **values)

    run.__dict__["__signature__"] = inspect.Signature([*own, *shared.values()])
    return run
