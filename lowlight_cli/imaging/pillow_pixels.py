"""Pillow images of any mode as grey or RGB arrays."""

import numpy as np
from PIL import Image

from lowlight_cli.imaging.colour import cmyk_to_srgb
from lowlight_cli.imaging.samples import grey_if_neutral, split_alpha, strips

_PLAIN_MODE = {"1": "L", "La": "LA", "RGBa": "RGBA", "PA": "RGBA"}
_WITH_ALPHA = {"L": "LA", "RGB": "RGBA"}


def colour_and_alpha(image: Image.Image) -> tuple[np.ndarray, np.ndarray | None]:
    icc = image.info.get("icc_profile") or b""
    if image.mode == "CMYK":
        return cmyk_to_srgb(_to_array(image, "CMYK"), icc), None
    colour, alpha = split_alpha(_to_array(image, _plain_mode(image)))
    if image.mode in ("P", "PA") and not icc:
        colour = grey_if_neutral(colour)
    return colour, alpha


def _plain_mode(image: Image.Image) -> str:
    mode = _PLAIN_MODE.get(image.mode, image.mode)
    if mode in ("P", "RGBX", "YCbCr", "HSV", "LAB"):
        mode = "RGB"
    return _WITH_ALPHA.get(mode, mode) if image.has_transparency_data else mode


def _to_array(image: Image.Image, mode: str) -> np.ndarray:
    """In strips, because `np.array(image)` holds two more copies of the pixels on the way."""

    def strip(rows: slice) -> np.ndarray:
        part = image.crop((0, rows.start, image.width, rows.stop))
        return np.asarray(part if part.mode == mode else part.convert(mode))

    first = strip(slice(0, 1))
    pixels = np.empty((image.height, *first.shape[1:]), first.dtype.newbyteorder("="))
    for rows in strips(image.height, image.width):
        pixels[rows] = strip(rows)
    return pixels
