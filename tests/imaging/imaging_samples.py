"""Pixels and metadata for the tests to build their files from."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import read_picture
from lowlight_cli.imaging.write import write_picture

MAKER_NOTE = b"maker note with absolute offsets"
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:title>Harbour</dc:title></x:xmpmeta>'
IPTC = b"\x1c\x02\x5a\x00\x04Oslo"
WIDE_PROFILE = imagecodecs.cms_profile("adobergb")


def noise(shape, dtype=np.uint8, seed=0):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.normal(0, 100, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def gradient(height=24, width=40):
    """Smooth enough for lossy codecs, and different under every turn and mirror."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x * 200 // width, y * 200 // height, x * 0 + 60]).astype(np.uint8)


def encoded(pixels, format, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


THUMBNAIL = encoded(gradient(8, 8), "JPEG")


def camera_exif(orientation=1):
    """Laid out as cameras do: main directory, EXIF directory, maker note, thumbnail."""

    def directory(entries, following=0):
        records = b"".join(struct.pack("<HHII", *entry) for entry in entries)
        return struct.pack("<H", len(entries)) + records + struct.pack("<I", following)

    make = int.from_bytes(b"Cam\0", "little")
    after_note = 80 + len(MAKER_NOTE)
    return (
        b"Exif\0\0II*\0\x08\0\0\0"
        + directory([(271, 2, 4, make), (274, 3, 1, orientation), (34665, 4, 1, 50)], after_note)
        + directory([(37500, 7, len(MAKER_NOTE), 80), (40961, 3, 1, 65535)])
        + MAKER_NOTE
        + directory([(513, 4, 1, after_note + 30), (514, 4, 1, len(THUMBNAIL))])
        + THUMBNAIL
    )


def with_segment(jpeg, marker, data):
    return jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data + jpeg[2:]


def png_chunk(kind, data):
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def with_chunk(png, kind, data):
    return png[:33] + png_chunk(kind, data) + png[33:]


def saved(path: Path, data: bytes) -> Path:
    path.write_bytes(data)
    return path


def rewritten(source: Path, **options) -> Path:
    target = source.with_name(source.name + ".out")
    write_picture(read_picture(source), target, **options)
    return target


def round_trip(picture: Picture, folder: Path, **options) -> Picture:
    write_picture(picture, folder / "written", **options)
    return read_picture(folder / "written")


def mean_error(a, b):
    assert np.shape(a) == np.shape(b)
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()
