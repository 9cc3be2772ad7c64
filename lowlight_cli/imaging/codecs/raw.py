"""Camera RAW and DNG, developed through the `raw` extra."""

import io
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.codecs import jpeg
from lowlight_cli.imaging.codecs.header import (
    Header,
    Planes,
    missing_extra_error,
    read_whole,
    truncated_error,
)
from lowlight_cli.imaging.codecs.tiff_tags import page_metadata
from lowlight_cli.imaging.colour import srgb_profile
from lowlight_cli.imaging.ifd import Tag
from lowlight_cli.imaging.metadata import Metadata

_SRGB_CURVE = (2.4, 12.92)
_OFFSET_AND_SIZE_TAGS = ((273, 279), (324, 325))  # of strips and of tiles
_MOST_PAGES = 8
_CR3_HEAD_SIZE = 1 << 17


def read_header(file: BinaryIO) -> Header:
    try:
        import rawpy
    except ImportError:
        raise missing_extra_error("camera RAW", "raw") from None
    data = read_whole(file)
    if _is_cut_short(data):
        raise truncated_error()
    raw = rawpy.RawPy()
    raw.open_buffer(io.BytesIO(data))
    # The developed picture is upright.
    metadata = _read_metadata(data).with_orientation(1)
    metadata = replace(metadata, icc=b"" if raw.num_colors == 1 else srgb_profile())

    def decode() -> Planes:
        with raw:
            # Exposure stays as shot: brightening is the model's job.
            developed = raw.postprocess(
                use_camera_wb=True, no_auto_bright=True, gamma=_SRGB_CURVE, output_bps=16
            )
        return np.atleast_3d(developed), None

    size = (raw.sizes.raw_width, raw.sizes.raw_height)
    return Header.of_single_plane("tiff", size, metadata, decode, bits=16)


def _is_cut_short(data: bytes) -> bool:
    """LibRaw would print its complaint itself. Only DNG, CR2 and NEF state their sizes reliably."""
    if not data.startswith(exif.SIGNATURES):
        return False
    reader, root = exif.read_root(data)
    is_nikon = Tag.MAKE in root and root[Tag.MAKE].value.startswith(b"NIKON")
    if not (Tag.DNG_VERSION in root or data[8:10] == b"CR" or is_nikon):
        return False
    chain = [reader.first]
    while len(chain) < _MOST_PAGES and (link := reader.offset_at(reader.link_position(chain[-1]))):
        chain.append(link)
    children = root[Tag.SUB_IFDS].numbers(reader.order) if Tag.SUB_IFDS in root else ()
    for page in map(reader.directory, [*chain, *children]):
        for offsets, sizes in _OFFSET_AND_SIZE_TAGS:
            if offsets in page and sizes in page:
                last_start, last_size = (
                    page[c].numbers(reader.order)[-1] for c in (offsets, sizes)
                )
                if last_start + last_size > len(data):
                    return True
    return False


def _read_metadata(data: bytes) -> Metadata:
    if data.startswith((b"II", b"MM")):
        return page_metadata(*exif.read_root(data))
    if data.startswith(b"FUJIFILM"):
        preview = int.from_bytes(data[84:88])
        return Metadata(exif=jpeg.read_header(io.BytesIO(data[preview:])).metadata.exif)
    if data[4:12] == b"ftypcrx ":
        return Metadata(exif=_cr3_exif(data[:_CR3_HEAD_SIZE]))
    return Metadata()


def _cr3_exif(head: bytes) -> bytes:
    """Canon keeps each EXIF directory as a small TIFF in a box of its own."""
    reader, root = exif.read_root(head.partition(b"CMT1")[2])
    children = {
        int(tag): directory
        for tag, box in ((Tag.EXIF, b"CMT2"), (Tag.GPS, b"CMT4"))
        if (directory := exif.read_root(head.partition(box)[2])[1])
    }
    return exif.from_directories(root, children, reader.order)
