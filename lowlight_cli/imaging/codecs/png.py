"""PNG of any depth."""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import imagecodecs

from lowlight_cli.imaging import exif, photoshop
from lowlight_cli.imaging.codecs.header import Header, Planes, read_exactly, read_whole
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.picture import Picture, animation_error
from lowlight_cli.imaging.samples import grey_if_neutral, interleaved, split_alpha

Chunk = tuple[bytes, bytes]

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_END_OF_IHDR = 33
_PALETTE = 3
_INCHES_A_METRE = 1 / 0.0254
_LONGEST_INFLATED_CHUNK = 64 << 20
_XMP_KEYWORD = b"XML:com.adobe.xmp"
# How ImageMagick, GIMP and ExifTool store blocks that PNG has, or had, no chunk for.
_RAW_PROFILE = b"Raw profile type "


def read_header(file: BinaryIO) -> Header:
    file.seek(len(SIGNATURE))
    chunks = _chunks(file)
    width, height, bits, colour_type = struct.unpack_from(">IIBB", next(chunks)[1])
    metadata = Metadata()
    for kind, data in chunks:
        if kind == b"acTL" and int.from_bytes(data[:4]) > 1:
            raise animation_error("PNG")
        # Viewers show a picture whose optional chunks are damaged.
        with contextlib.suppress(ValueError, zlib.error, struct.error):
            metadata = _with_chunk(metadata, kind, data)

    def decode() -> Planes:
        colour, alpha = split_alpha(imagecodecs.png_decode(read_whole(file)))
        if colour_type == _PALETTE and not metadata.icc:
            colour = grey_if_neutral(colour)
        return colour, alpha

    return Header.of_single_plane("png", (width, height), metadata, decode, max(bits, 8))


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    pixels = interleaved(picture.planes[0], picture.alphas[0])
    # On photos one fixed filter is as small as trying all five, in under half the time.
    encoded = memoryview(imagecodecs.png_encode(pixels, 1, filter=imagecodecs.PNG.FILTER.SUB))
    file.write(encoded[:_END_OF_IHDR])
    for kind, data in _metadata_chunks(picture.metadata):
        file.write(len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4))
    file.write(encoded[_END_OF_IHDR:])
    return ()


def _chunks(file: BinaryIO) -> Iterator[Chunk]:
    """Every chunk but the pixel data."""
    while True:
        size, kind = struct.unpack(">I4s", read_exactly(file, 8))
        if kind == b"IEND":
            return
        if kind == b"IDAT":
            file.seek(size + 4, io.SEEK_CUR)
        else:
            yield kind, read_exactly(file, size + 4)[:-4]


def _with_chunk(metadata: Metadata, kind: bytes, data: bytes) -> Metadata:
    if kind in (b"gAMA", b"cHRM", b"sRGB"):
        return replace(metadata, png_colour=(*metadata.png_colour, (kind, data)))
    if kind == b"cICP":
        return replace(metadata, cicp=struct.unpack_from("BB", data))
    if kind == b"iCCP":
        return replace(metadata, icc=_inflate(data.partition(b"\0")[2][1:]))
    if kind == b"eXIf":
        return replace(metadata, exif=exif.from_payload(data))
    if kind == b"pHYs" and data[8:] == b"\1":
        x, y = struct.unpack_from(">II", data)
        return replace(metadata, dpi=(x / _INCHES_A_METRE, y / _INCHES_A_METRE))
    if kind in (b"tEXt", b"zTXt", b"iTXt") and (merged := _with_text(metadata, kind, data)):
        return merged
    # A small last letter marks a chunk that stays true when the pixels change.
    if kind[3:].islower() or kind in (b"tIME", b"sCAL"):
        return replace(metadata, png_chunks=(*metadata.png_chunks, (kind, data)))
    return metadata


def _with_text(metadata: Metadata, kind: bytes, data: bytes) -> Metadata | None:
    """None for text that other formats have no place for."""
    keyword, _, text = data.partition(b"\0")
    if kind == b"zTXt":
        text = _inflate(text[1:])
    elif kind == b"iTXt":
        _language, _translated_keyword, body = text[2:].split(b"\0", 2)
        text = _inflate(body) if text[0] else body
    if keyword == _XMP_KEYWORD:
        return replace(metadata, xmp=text)
    if keyword == b"Comment" and kind != b"iTXt" and not metadata.comment:
        return replace(metadata, comment=text)
    if not keyword.startswith(_RAW_PROFILE):
        return None
    _name, length, digits = text.lstrip().split(b"\n", 2)
    block = bytes.fromhex(b"".join(digits.split())[: 2 * int(length)].decode())
    name = keyword.removeprefix(_RAW_PROFILE).lower()
    if name in (b"exif", b"app1"):
        return replace(metadata, exif=metadata.exif or exif.from_payload(block))
    if name == b"xmp":
        return replace(metadata, xmp=metadata.xmp or block)
    if name in (b"iptc", b"8bim"):
        iptc, resources = photoshop.split(block)
        return replace(
            metadata, iptc=metadata.iptc or iptc, photoshop=metadata.photoshop or resources
        )
    return None


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _LONGEST_INFLATED_CHUNK)


def _metadata_chunks(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.cicp:
        yield b"cICP", bytes([*metadata.cicp, 0, 1])
    if metadata.icc:
        yield b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    yield from metadata.png_colour
    if metadata.dpi:
        x, y = (min(round(dots * _INCHES_A_METRE), 2**31 - 1) for dots in metadata.dpi)
        yield b"pHYs", struct.pack(">IIB", x, y, 1)
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if metadata.xmp:
        yield b"iTXt", _XMP_KEYWORD + bytes(5) + metadata.xmp
    if resources := photoshop.join(metadata.iptc, metadata.photoshop):
        text = f"\niptc\n{len(resources):8}\n{resources.hex(chr(10), -36)}\n"
        yield b"zTXt", _RAW_PROFILE + b"iptc\0\0" + zlib.compress(text.encode())
    if metadata.comment:
        yield b"tEXt", b"Comment\0" + metadata.comment.replace(b"\0", b"")
    yield from metadata.png_chunks
