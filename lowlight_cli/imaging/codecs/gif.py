"""Still GIF."""

from typing import BinaryIO

from PIL import Image
from PIL.GifImagePlugin import GifImageFile

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.codecs.header import Header
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.picture import Picture, animation_error
from lowlight_cli.imaging.pillow_pixels import colour_and_alpha
from lowlight_cli.imaging.samples import as_rgb

_TRANSPARENT_INDEX = 255


def read_header(file: BinaryIO) -> Header:
    image = GifImageFile(file)
    if image.is_animated:
        raise animation_error("GIF")
    metadata = Metadata(comment=image.info.get("comment", b""))
    return Header.of_single_plane("gif", image.size, metadata, lambda: colour_and_alpha(image))


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    alpha = picture.alphas[0]
    image = Image.fromarray(as_rgb(picture.planes[0])).quantize(256 if alpha is None else 255)
    if alpha is not None:
        if ((alpha > 0) & (alpha < 255)).any():
            raise LowlightError("GIF cannot hold partial transparency; use --format png")
        image.putpalette(bytes(image.getpalette() or ()).ljust(3 * 256, b"\0"))
        image.paste(_TRANSPARENT_INDEX, mask=Image.fromarray(alpha == 0))
        image.info["transparency"] = _TRANSPARENT_INDEX
    image.save(file, "GIF", comment=picture.metadata.comment)
    return ("GIF holds only 256 colours; --format png keeps them all",)
