"""Write a picture in its own format or another."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.codecs import avif, bmp, gif, heic, jpeg, png, tiff_write, webp
from lowlight_cli.imaging.convert import CAPACITIES, fit_to_format
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.strip import stripped

_WRITERS: dict[str, Callable[[Picture, BinaryIO, int | None], tuple[str, ...]]] = {
    "jpeg": jpeg.write,
    "png": png.write,
    "tiff": tiff_write.write,
    "webp": webp.write,
    "avif": avif.write,
    "heic": heic.write,
    "bmp": bmp.write,
    "gif": gif.write,
}


def write_picture(
    picture: Picture,
    path: Path,
    *,
    format: str | None = None,
    quality: int | None = None,
    strip_metadata: bool = False,
) -> tuple[str, ...]:
    """Write to exactly `path`, whatever its suffix, and return notes on what could not be kept.

    A failing disk raises `OSError`, and may leave a partial file for the caller to remove.
    """
    format = format or picture.format
    if format not in _WRITERS:
        raise LowlightError(f"unknown format {format!r}; choose from {', '.join(_WRITERS)}")
    if strip_metadata:
        picture = replace(picture, metadata=stripped(picture.metadata))
    picture, notes = fit_to_format(picture, format)
    with open(path, "wb") as file:
        try:
            return (*notes, *_WRITERS[format](picture, file, quality))
        except (RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise LowlightError(
                f"cannot encode it as {CAPACITIES[format].name} ({cause})"
            ) from error
