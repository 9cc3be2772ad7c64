"""WebP, lossy and lossless."""

import struct
from typing import BinaryIO

import imagecodecs
from PIL import Image

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.codecs.header import Header, Planes, read_whole, truncated_error
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.picture import Picture, animation_error
from lowlight_cli.imaging.samples import as_rgb, grey_if_neutral, join_alpha, split_alpha

_FRAME_HEADER_SIZE = 16
# For lossless files "quality" is effort. These give nearly the smallest size several times sooner.
_LOSSLESS_EFFORT, _METHOD = 20, 2


def read_header(file: BinaryIO) -> Header:
    data = read_whole(file)
    listed = _chunks(memoryview(data)[12 : 8 + int.from_bytes(data[4:8], "little")])
    if sum(kind == b"ANMF" for kind, _ in listed) > 1:
        raise animation_error("WebP")
    chunks = dict(listed)
    if b"ANMF" in chunks:
        chunks.update(_chunks(chunks[b"ANMF"][_FRAME_HEADER_SIZE:]))
    metadata = Metadata(
        exif=exif.from_payload(bytes(chunks.get(b"EXIF", b""))),
        xmp=bytes(chunks.get(b"XMP ", b"")),
        icc=bytes(chunks.get(b"ICCP", b"")),
        lossless=b"VP8L" in chunks,
    )

    def decode() -> Planes:
        colour, alpha = split_alpha(imagecodecs.webp_decode(data))
        rounding = 0 if metadata.lossless else 1  # on the way back from YUV
        return (colour if metadata.icc else grey_if_neutral(colour, rounding)), alpha

    return Header.of_single_plane("webp", _size(chunks), metadata, decode)


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    metadata = picture.metadata
    Image.fromarray(join_alpha(as_rgb(picture.planes[0]), picture.alphas[0])).save(
        file,
        "WEBP",
        lossless=metadata.lossless,
        quality=_LOSSLESS_EFFORT if metadata.lossless else 95 if quality is None else quality,
        method=_METHOD,
        exact=True,  # keeps the colour under transparent pixels
        exif=metadata.exif,
        xmp=metadata.xmp,
        icc_profile=metadata.icc,
    )
    return ()


def _chunks(data: memoryview) -> list[tuple[bytes, memoryview]]:
    chunks, start = [], 0
    while start + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, start)
        if start + 8 + size > len(data):
            raise truncated_error()
        chunks.append((kind, data[start + 8 : start + 8 + size]))
        start += 8 + size + size % 2
    return chunks


def _size(chunks: dict[bytes, memoryview]) -> tuple[int, int]:
    if b"VP8L" in chunks:
        packed = int.from_bytes(chunks[b"VP8L"][1:5], "little")
        return (packed & 0x3FFF) + 1, (packed >> 14 & 0x3FFF) + 1
    if b"VP8 " not in chunks:
        raise truncated_error()
    width, height = struct.unpack_from("<HH", chunks[b"VP8 "], 6)
    return width & 0x3FFF, height & 0x3FFF
