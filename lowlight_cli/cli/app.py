"""The `lowlight` command. Commands import what is heavy with `lazy`, so --help is quick."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from typing import Annotated

import typer

from lowlight_cli.cli.console import show
from lowlight_cli.cli.info import info, installed_version
from lowlight_cli.cli.restore import denoise, enhance
from lowlight_cli.cli.score import score
from lowlight_cli.cli.train import train
from lowlight_cli.cli.weights import weights

_M_ARENA_MAX = -8  # from glibc's malloc.h

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
app.command()(enhance)
app.command()(denoise)
app.command()(train)
app.command()(score)
app.add_typer(weights)
app.command()(info)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"lowlight {installed_version()}")
        raise typer.Exit


@app.callback()
def _lowlight(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Brighten dark photos and remove their noise."""


def _skip_last_collection() -> None:
    # Training imports triton, which reports whatever is left uncollected as a leak.
    if "triton" not in sys.modules:
        gc.freeze()


def main() -> None:
    # Each tile's features would otherwise be faulted in 4 kB at a time. PyTorch reads this once.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # With a heap for each thread, what one frees is lost to the others: 0.3 GB on large photos.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    # Importing PyTorch makes a million objects that are not worth searching, then or at exit.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)
    # On Windows, expanding arguments would read the brackets in a file name as a pattern.
    app(prog_name="lowlight", windows_expand_args=False)
