"""AVIF at 8, 10 and 12 bits."""

import os
import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from lowlight_cli.imaging.codecs.header import Header, Planes, read_whole
from lowlight_cli.imaging.codecs.heif_container import Container
from lowlight_cli.imaging.colour import BT601_MATRIX, IDENTITY_MATRIX, cicp_to_declare
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.samples import interleaved, split_alpha

_SPEED = 9  # of 10: slower settings gain little at this quality
_LOSSLESS = 100


def read_header(file: BinaryIO) -> Header:
    data = read_whole(file)
    container = Container(data, "AVIF")
    depth_flags = container.properties(b"av1C")[0][2]
    bits = 12 if depth_flags & 0x20 else 10 if depth_flags & 0x40 else 8

    def decode() -> Planes:
        pixels = imagecodecs.avif_decode(data, numthreads=os.process_cpu_count())
        for aperture in container.properties(b"clap")[:1]:
            pixels = _crop(pixels, aperture)
        return split_alpha(pixels)

    return Header.of_single_plane(
        "avif", container.size, container.metadata(), decode, bits, container.losses()
    )


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    metadata = picture.metadata
    level = _LOSSLESS if metadata.lossless else 95 if quality is None else quality
    primaries, transfer = cicp_to_declare(metadata)
    is_exact_rgb = level == _LOSSLESS and picture.planes[0].shape[2] == 3
    encoded = imagecodecs.avif_encode(
        interleaved(picture.planes[0], picture.alphas[0]),
        level,
        speed=_SPEED,
        bitspersample=picture.bits,
        primaries=primaries,
        transfer=transfer,
        matrix=IDENTITY_MATRIX if is_exact_rgb else BT601_MATRIX,
        numthreads=os.process_cpu_count(),
    )
    container = Container(bytes(encoded), "AVIF")
    container.add_metadata(metadata)
    file.write(container.to_bytes())
    return ()


def _crop(pixels: np.ndarray, aperture: bytes) -> np.ndarray:
    """The decoder returns the padding that some encoders add and then hide with this box."""
    numbers = struct.unpack(">8i", aperture)
    width, height, right, down = (a / b for a, b in zip(numbers[::2], numbers[1::2], strict=True))
    top = round(down + (pixels.shape[0] - height) / 2)
    left = round(right + (pixels.shape[1] - width) / 2)
    return np.ascontiguousarray(pixels[top : top + round(height), left : left + round(width)])
