"""TIFF, page by page. Stacks keep their axes because page order and descriptions are kept."""

import re
from dataclasses import replace
from typing import BinaryIO, NamedTuple

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.codecs.header import Header, truncated_error
from lowlight_cli.imaging.codecs.tiff_tags import UNKEPT_TAGS, copyable, page_metadata
from lowlight_cli.imaging.colour import CMYK_NOTE, cmyk_to_srgb, srgb_profile
from lowlight_cli.imaging.ifd import Directory, Entry, IfdReader, Tag, Type
from lowlight_cli.imaging.metadata import TiffLayout, TiffPage
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.samples import grey_if_neutral, premultiply, rescale, to_bits, white_of

_COLOUR_SAMPLES = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
_KEPT_COMPRESSIONS = frozenset(
    COMPRESSION[name] for name in ("NONE", "LZW", "PACKBITS", "ZSTD", "LZMA")
)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_SENSOR_WHITES = (1023, 4095, 16383)


class _Source(NamedTuple):
    page: tifffile.TiffPage
    tags: Directory
    # Large ImageJ and MetaMorph stacks describe one page and store the others right behind it.
    frames: tifffile.TiffPage | tifffile.TiffPageSeries


class _Decoded(NamedTuple):
    planes: list[np.ndarray]
    alpha: np.ndarray | None
    white: float
    layout: TiffPage


def read_header(file: BinaryIO) -> Header:
    tiff = tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)
    reader = IfdReader(file)
    sources = _sources(tiff, reader)
    first = sources[0]
    described = dict(first.tags)
    if tiff.is_ome or tiff.is_imagej or tiff.is_shaped:
        del described[Tag.DESCRIPTION]  # axes mean nothing in another format
    metadata = page_metadata(reader, described)
    if first.page.photometric == PHOTOMETRIC.SEPARATED:
        metadata = replace(metadata, icc=srgb_profile())

    def decode() -> Picture:
        pages = [page for source in sources for page in _decode(source, tiff)]
        if len({page.white for page in pages}) > 1:
            pages = _on_one_scale(pages)
        planes = [plane for page in pages for plane in page.planes]
        alphas = [page.alpha for page in pages for _ in page.planes]
        layout = TiffLayout(
            tuple(page.layout for page in pages), reader.order, tiff.is_bigtiff, tiff.is_imagej
        )
        white = pages[0].white
        if all(alpha is None for alpha in alphas):
            white = _sensor_white(reader, first.tags, planes) or white
        return Picture(
            planes, alphas, white, "tiff", replace(metadata, tiff=layout), _losses(sources)
        )

    pixel_count = sum(s.frames.size // _COLOUR_SAMPLES[_photometric(s)] for s in sources)
    return Header(pixel_count, metadata, decode)


def _sources(tiff: tifffile.TiffFile, reader: IfdReader) -> list[_Source]:
    pages = [page.aspage() for page in tiff.pages]
    # tifffile ends the list quietly where the file was cut.
    if not pages or reader.offset_at(reader.link_position(pages[-1].offset)):
        raise truncated_error()
    if pages[0].is_dng or (pages[0].is_reduced and pages[0].subifds):
        raise LowlightError("this is a camera RAW file; give it its own suffix, such as .dng")
    stacks = {}
    if (tiff.is_imagej or tiff.is_stk or tiff.is_shaped) and not tiff.is_ome:
        stacks = {series.keyframe.offset: series for series in tiff.series if series.is_truncated}
        if not stacks and (tiff.imagej_metadata or {}).get("images", 1) > len(pages):
            raise truncated_error()
    if not tiff.is_ome:  # which refers to pages by number
        pages = [page for page in pages if not page.is_reduced] or pages
    sources = [_Source(p, reader.directory(p.offset), stacks.get(p.offset, p)) for p in pages]
    for source in sources:
        _check_supported(source, tiff.filehandle.size)
    return sources


def _photometric(source: _Source) -> PHOTOMETRIC:
    if Tag.PHOTOMETRIC in source.tags:
        return PHOTOMETRIC(source.page.photometric)
    return PHOTOMETRIC.RGB if source.page.samplesperpixel in (3, 4) else PHOTOMETRIC.MINISBLACK


def _check_supported(source: _Source, file_size: int) -> None:
    page, photometric = source.page, _photometric(source)
    is_plain_ycbcr = photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG
    if photometric not in _COLOUR_SAMPLES or is_plain_ycbcr:
        raise LowlightError(f"TIFF in {photometric.name} colour is not supported; save it as RGB")
    if page.dtype is None or page.dtype.kind not in "buif" or isinstance(page.bitspersample, tuple):
        raise LowlightError("TIFF with complex or mixed samples is not supported")
    if not page.size or not page.dataoffsets:
        raise truncated_error()
    # Some writers overstate the size of an uncompressed strip; a short read is caught later.
    sizes = (
        page.databytecounts if page.compression != COMPRESSION.NONE else [1] * len(page.dataoffsets)
    )
    if max(map(sum, zip(page.dataoffsets, sizes, strict=False))) > file_size:
        raise truncated_error()


def _decode(source: _Source, tiff: tifffile.TiffFile) -> list[_Decoded]:
    page = source.page
    separate, _, height, width, interleaved = page.shaped
    stored = source.frames.asarray().reshape(
        -1, separate, page.imagedepth, height, width, interleaved
    )
    # frame, sample, depth, y, x, sample -> frame, y, x, sample
    frames = np.moveaxis(stored, 1, -1).reshape(-1, height, width, separate * interleaved)
    tags = _with_true_description(copyable(source.tags))
    later_tags = {code: entry for code, entry in tags.items() if code != Tag.DESCRIPTION}
    is_microscopy = tiff.is_imagej or tiff.is_ome
    return [
        _decode_frame(frame, source, later_tags if index else tags, is_microscopy)
        for index, frame in enumerate(frames)
    ]


def _with_true_description(tags: Directory) -> Directory:
    """Every page gets written, and one-bit samples are widened."""
    if Tag.DESCRIPTION not in tags:
        return tags
    text = tags[Tag.DESCRIPTION].value.replace(b', "truncated": true', b"")
    return tags | {Tag.DESCRIPTION: Entry(Type.ASCII, text.replace(b'Type="bit"', b'Type="uint8"'))}


def _decode_frame(
    samples: np.ndarray, source: _Source, tags: Directory, is_microscopy: bool
) -> _Decoded:
    page, photometric = source.page, _photometric(source)
    icc = tags[Tag.ICC].value if Tag.ICC in tags else b""
    bits, colour_samples = page.bitspersample, _COLOUR_SAMPLES[photometric]
    samples = samples.view(np.uint8) if samples.dtype == bool else samples
    white = float(2**bits - 1) if samples.dtype.kind == "u" else white_of(samples.dtype)
    if bits < 8 and photometric != PHOTOMETRIC.PALETTE:
        samples, white, bits = to_bits(samples, white, 8), 255.0, 8
    colour, extra = samples[..., :colour_samples], samples[..., colour_samples:]
    layout = TiffPage(
        tags,
        planar=page.shaped[0] > 1,
        packed_bits=bits if bits > 8 and bits != 8 * samples.itemsize and white > 1 else None,
        min_is_white=photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind != "i",
    )
    if page.compression in _KEPT_COMPRESSIONS:
        layout = replace(layout, compression=page.compression)

    # Old writers give RGBA no extra-samples tag.
    unlabelled = EXTRASAMPLE.UNASSALPHA if colour_samples == 3 else EXTRASAMPLE.UNSPECIFIED
    first_extra = page.extrasamples[0] if page.extrasamples else unlabelled
    alpha = None
    if extra.size and first_extra in _ALPHA:
        alpha, extra = extra[..., 0].copy(), extra[..., 1:]
    is_grey = photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    if is_grey and alpha is None:
        colour = samples
    elif extra.size:
        layout = replace(layout, spare_channels=extra.copy())

    if alpha is not None and first_extra == EXTRASAMPLE.ASSOCALPHA:
        colour = premultiply(colour, alpha, white, power=-1)
        layout = replace(layout, premultiplied=True)
    if layout.min_is_white:
        colour = colour.dtype.type(white) - colour
    if photometric == PHOTOMETRIC.SEPARATED:
        colour = cmyk_to_srgb(colour, icc)
        layout = replace(layout, tags=tags | {Tag.ICC: Entry(Type.UNDEFINED, srgb_profile())})
    elif photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        if bits == 16 or (bits == 8 and is_microscopy and _is_gradient(page.colormap)):
            layout = replace(layout, lookup_table=page.colormap)
        else:
            colour, white = _palette(page.colormap)[colour[..., 0]], 255.0
            colour = colour if icc else grey_if_neutral(colour)

    changed_shape = not is_grey and colour.shape[2] != colour_samples
    if changed_shape and page.is_shaped:
        kept = {code: entry for code, entry in layout.tags.items() if code != Tag.DESCRIPTION}
        layout = replace(layout, tags=kept)

    planes = np.split(colour, colour.shape[2], axis=2) if is_grey else [colour]
    planes = [np.ascontiguousarray(plane) for plane in planes]
    return _Decoded(planes, alpha, white, replace(layout, plane_count=len(planes)))


def _on_one_scale(pages: list[_Decoded]) -> list[_Decoded]:
    """A picture has one white, so pages of different depths are widened until they are written."""
    dtype = np.result_type(np.float32, *(page.planes[0].dtype for page in pages))
    return [
        _Decoded(
            [rescale(plane, white, dtype, 1.0) for plane in planes],
            None if alpha is None else rescale(alpha, white, dtype, 1.0),
            1.0,
            replace(layout, own_depth=(planes[0].dtype, white)),
        )
        for planes, alpha, white, layout in pages
    ]


def _palette(colormap: np.ndarray) -> np.ndarray:
    """N x 3 at 8 bits. Entries should take 16, but some writers store 8."""
    return (colormap.T >> 8 if colormap.max() > 255 else colormap.T).astype(np.uint8)


def _is_gradient(colormap: np.ndarray) -> bool:
    """Whether neighbouring indexes look alike, so that they are intensities in false colour."""
    return bool(np.median(np.abs(np.diff(_palette(colormap).astype(int), axis=0))) <= 4)


def _sensor_white(reader: IfdReader, tags: Directory, planes: list[np.ndarray]) -> float | None:
    """The white of a 16-bit file that declares fewer bits, if its values bear that out."""
    description = tags[Tag.DESCRIPTION].value if Tag.DESCRIPTION in tags else b""
    ome_bits = re.search(rb'SignificantBits="(\d\d)"', description)
    white = 2 ** int(ome_bits[1]) - 1 if ome_bits else reader.number(tags, Tag.MAX_SAMPLE_VALUE)
    if white in _SENSOR_WHITES and all(p.dtype == np.uint16 and p.max() <= white for p in planes):
        return float(white)
    return None


def _losses(sources: list[_Source]) -> tuple[str, ...]:
    notes = []
    for page, tags, _ in sources:
        notes += [note for code, note in UNKEPT_TAGS.items() if code in tags]
        if page.photometric == PHOTOMETRIC.SEPARATED:
            notes.append(CMYK_NOTE)
        if page.subifds:
            notes.append("a TIFF pyramid's reduced levels are not kept")
    return tuple(dict.fromkeys(notes))
