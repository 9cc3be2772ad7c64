"""Open a file and hand it to the codec that its content calls for."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.formats import DEFAULT_MAX_PIXELS
from lowlight_cli.imaging.picture import Picture


def check_header(path: Path, max_pixels: int = DEFAULT_MAX_PIXELS) -> None:
    try:
        with Image.open(path) as image:
            if image.width * image.height > max_pixels:
                raise LowlightError("larger than --max-pixels")
    except OSError as error:
        raise LowlightError("not an image") from error


def read_picture(path: Path, max_pixels: int = DEFAULT_MAX_PIXELS) -> Picture:
    check_header(path, max_pixels)
    with Image.open(path) as image:
        format = str(image.format).lower().replace("mpo", "jpeg")
        return replace(Picture.from_pil(image), format=format)
