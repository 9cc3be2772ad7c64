"""BMP."""

from typing import BinaryIO

import imagecodecs
from PIL.BmpImagePlugin import BmpImageFile

from lowlight_cli.imaging.codecs.header import Header
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.pillow_pixels import colour_and_alpha
from lowlight_cli.imaging.samples import as_rgb, interleaved

_METRES_AN_INCH = 0.0254


def read_header(file: BinaryIO) -> Header:
    image = BmpImageFile(file)
    dpi = image.info.get("dpi", (0, 0))
    metadata = Metadata(dpi=dpi if all(dpi) else None)
    return Header.of_single_plane("bmp", image.size, metadata, lambda: colour_and_alpha(image))


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    colour, alpha = picture.planes[0], picture.alphas[0]
    pixels = interleaved(colour if alpha is None else as_rgb(colour), alpha)
    dots_a_metre = round((picture.metadata.dpi or (96, 96))[0] / _METRES_AN_INCH)
    # Pillow writes alpha under a header that tells readers to ignore it.
    file.write(imagecodecs.bmp_encode(pixels, ppm=dots_a_metre))
    return ()
