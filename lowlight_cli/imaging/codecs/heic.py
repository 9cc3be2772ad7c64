"""HEIC, through the `heic` extra."""

from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.codecs.header import Header, Planes, missing_extra_error, read_whole
from lowlight_cli.imaging.codecs.heif_container import Container
from lowlight_cli.imaging.colour import BT601_MATRIX, IDENTITY_MATRIX, cicp_to_declare
from lowlight_cli.imaging.orientation import as_stored
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.samples import join_alpha, premultiply, split_alpha

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_LOSSLESS = -1


def _library() -> ModuleType:
    try:
        import pillow_heif
    except ImportError:
        raise missing_extra_error("HEIC", "heic") from None
    return pillow_heif


def read_header(file: BinaryIO) -> Header:
    data = read_whole(file)
    container = Container(data, "HEIC")
    metadata, notes = container.metadata(), container.losses()
    images = _library().open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    if len(images) > 1:
        notes += ("only the primary image of a HEIC that holds several is kept",)
    image = images[images.primary_index]
    bits = image.info["bit_depth"]

    def decode() -> Planes:
        # libheif turns the pixels upright.
        colour, alpha = split_alpha(as_stored(np.asarray(image), metadata.orientation).copy())
        if alpha is not None and image.premultiplied_alpha:
            colour = premultiply(colour, alpha, 2**bits - 1, power=-1)
        return colour, alpha

    return Header.of_single_plane("heic", container.size, metadata, decode, bits, notes)


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    # The encoder would follow an XMP orientation that disagrees with EXIF's.
    metadata = picture.metadata.with_orientation(picture.metadata.orientation)
    pixels = join_alpha(picture.planes[0], picture.alphas[0])
    height, width, channels = pixels.shape
    mode = _MODES[channels]
    if picture.bits > 8:
        mode, pixels = f"{mode};16", (pixels << (16 - picture.bits)).astype("<u2", copy=False)
    # One quality setting serves colour and alpha, and alpha must come back exact.
    lossless = metadata.lossless or picture.alphas[0] is not None
    primaries, transfer = cicp_to_declare(metadata)
    options: dict[str, Any] = {
        "quality": _LOSSLESS if lossless else 80 if quality is None else quality,
        "chroma": 444 if lossless else 420,
        "bit_depth": picture.bits,
        "color_primaries": primaries,
        "transfer_characteristics": transfer,
        "matrix_coefficients": IDENTITY_MATRIX if lossless and channels > 2 else BT601_MATRIX,
        "full_range_flag": 1,
        "tile_size": 512,  # as phones write it; x265 refuses very long thin frames
        "enc_params": {"preset": "veryfast"},
        "icc_profile": metadata.icc or None,
        "exif": exif.PREFIX + metadata.exif if metadata.exif else None,
        "xmp": metadata.xmp or None,
    }
    if metadata.iptc:
        options["metadata"] = [{"type": "iptc", "content_type": "", "data": metadata.iptc}]
    _library().encode(mode, (width, height), pixels.tobytes(), file, **options)
    return ()
