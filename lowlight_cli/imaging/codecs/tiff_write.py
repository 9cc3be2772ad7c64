"""TIFF, written with the pages and tags it came with."""

from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from lowlight_cli.imaging import exif
from lowlight_cli.imaging.codecs.tiff_tags import metadata_tags
from lowlight_cli.imaging.ifd import ByteOrder, Directory, Entry, Tag, Type
from lowlight_cli.imaging.metadata import TiffLayout, TiffPage
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.samples import premultiply, rescale, white_of, without_lone_channel

_LARGEST_CLASSIC_TIFF = 3 << 30  # short of 4 GiB, as LZW makes noise larger
_HEADER_SIZE = 8
# tifffile leaves these tags out unless they are given by name.
_POINTER_NAMES: dict[int, str] = {Tag.EXIF: "ExifTag", Tag.GPS: "GPSTag"}


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    metadata = picture.metadata
    layout = metadata.tiff or TiffLayout(
        (TiffPage(),) * len(picture.planes), exif.read_root(metadata.exif)[0].order
    )
    first_tags = metadata_tags(metadata)
    has_pointers = bool(first_tags.keys() & _POINTER_NAMES)
    arrays = [*picture.planes, *picture.alphas, *(page.spare_channels for page in layout.pages)]
    is_huge = sum(array.nbytes for array in arrays if array is not None) > _LARGEST_CLASSIC_TIFF
    notes: tuple[str, ...] = ()
    if is_huge and has_pointers:
        first_tags = {code: e for code, e in first_tags.items() if code not in _POINTER_NAMES}
        has_pointers, notes = False, ("camera EXIF and GPS are not kept in a TIFF over 3 GB",)
    bigtiff = is_huge or (layout.bigtiff and not has_pointers)

    with tifffile.TiffWriter(
        file, bigtiff=bigtiff, byteorder=layout.order, ome=False, shaped=False
    ) as writer:
        if has_pointers:
            # EXIF is itself a TIFF. Laid over the start of this one, all its offsets hold.
            writer.filehandle.write(metadata.exif[_HEADER_SIZE:])
        start = 0
        for page in layout.pages:
            tags = page.tags if start else page.tags | first_tags
            _write_page(writer, picture, start, page, tags, layout)
            start += page.plane_count
    return notes


def _write_page(
    writer: tifffile.TiffWriter,
    picture: Picture,
    start: int,
    page: TiffPage,
    tags: Directory,
    layout: TiffLayout,
) -> None:
    white = page.own_depth[1] if page.own_depth else picture.white
    samples, extra_samples = _samples(picture, start, page, white)
    is_planar = page.planar and samples.shape[2] > 1
    # tifffile packs big-endian samples wrongly; the declared white then says what is white.
    packed_bits = page.packed_bits if layout.order == "<" else None
    if not packed_bits and samples.dtype == np.uint16 and white < white_of(samples.dtype):
        whites = [int(white)] * samples.shape[2]
        tags = tags | {Tag.MAX_SAMPLE_VALUE: Entry.of(Type.SHORT, layout.order, *whites)}
    # ImageJ reads a stack as one uncompressed run of pixels.
    compression = COMPRESSION.NONE if layout.imagej or packed_bits else page.compression
    is_deflate = compression == COMPRESSION.ADOBE_DEFLATE
    can_predict = samples.dtype.kind != "f" and samples.itemsize <= 4
    writer.write(
        np.moveaxis(samples, 2, 0) if is_planar else without_lone_channel(samples),
        photometric=_photometric(page, picture.planes[start]),
        planarconfig="separate" if is_planar else "contig" if samples.shape[2] > 1 else None,
        extrasamples=extra_samples or None,
        colormap=page.lookup_table,
        bitspersample=packed_bits,
        compression=compression,
        compressionargs={"level": 1} if is_deflate else None,
        predictor=can_predict and (is_deflate or compression == COMPRESSION.LZW),
        contiguous=layout.imagej,
        software=False,
        metadata=None,
        **_tag_arguments(tags, layout.order),
    )


def _samples(
    picture: Picture, start: int, page: TiffPage, white: float
) -> tuple[np.ndarray, list[EXTRASAMPLE]]:
    """H x W x samples as the page stores them, and what each sample past the colour is."""
    parts, alpha = picture.planes[start : start + page.plane_count], picture.alphas[start]
    kinds = [EXTRASAMPLE.UNSPECIFIED] * (page.plane_count - 1)
    if page.own_depth:
        parts = [rescale(part, picture.white, *page.own_depth) for part in parts]
        alpha = None if alpha is None else rescale(alpha, picture.white, *page.own_depth)
    if page.min_is_white:
        parts = [part.dtype.type(white) - part for part in parts]
    if alpha is not None:
        if page.premultiplied:
            parts = [premultiply(parts[0], alpha, white)]
        parts.append(alpha[..., None])
        kinds.append(EXTRASAMPLE.ASSOCALPHA if page.premultiplied else EXTRASAMPLE.UNASSALPHA)
    if page.spare_channels is not None:
        parts.append(page.spare_channels)
        kinds += [EXTRASAMPLE.UNSPECIFIED] * page.spare_channels.shape[2]
    return (np.dstack(parts) if len(parts) > 1 else parts[0]), kinds


def _photometric(page: TiffPage, plane: np.ndarray) -> PHOTOMETRIC:
    if plane.shape[2] == 3:
        return PHOTOMETRIC.RGB
    if page.lookup_table is not None:
        return PHOTOMETRIC.PALETTE
    return PHOTOMETRIC.MINISWHITE if page.min_is_white else PHOTOMETRIC.MINISBLACK


def _tag_arguments(tags: Directory, order: ByteOrder) -> dict[str, Any]:
    extratags = []
    for code, entry in tags.items():
        if code not in exif.RESOLUTION_TAGS:
            # tifffile miscounts rationals that are given as bytes.
            is_rational = entry.type in (Type.RATIONAL, Type.SIGNED_RATIONAL)
            value = entry.numbers(order) if is_rational else entry.value
            extratags.append(
                (_POINTER_NAMES.get(code, code), entry.type, entry.length, value, True)
            )
    arguments: dict[str, Any] = {"extratags": extratags}
    if resolution := exif.resolution(tags, order):
        unit = tags[Tag.RESOLUTION_UNIT].numbers(order)[0] if Tag.RESOLUTION_UNIT in tags else 2
        arguments |= {"resolution": resolution, "resolutionunit": unit if 1 <= unit <= 5 else 1}
    return arguments
