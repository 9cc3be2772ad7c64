"""JPEG and MPO."""

import struct
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import imagecodecs
from PIL.JpegImagePlugin import JpegImageFile

from lowlight_cli.imaging import exif, photoshop, xmp
from lowlight_cli.imaging.codecs.header import Header
from lowlight_cli.imaging.colour import CMYK_NOTE, srgb_profile
from lowlight_cli.imaging.metadata import GAIN_MAP_NOTE, Metadata
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.pillow_pixels import colour_and_alpha
from lowlight_cli.imaging.samples import interleaved

Segment = tuple[int, bytes]

_APP0, _APP1, _APP2, _APP10, _APP11, _APP13, _APP14 = (0xE0 + n for n in (0, 1, 2, 10, 11, 13, 14))
_COMMENT = 0xFE
_LONGEST_SEGMENT = 65533
_JFIF = b"JFIF\0"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_ICC = b"ICC_PROFILE\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
# Either rewritten from `Metadata`, or true only of the source's pixels: previews, gain curves,
# signatures and the colour transform.
_NOT_COPIED = frozenset({_APP0, _APP1, _APP2, _APP10, _APP11, _APP13, _APP14, _COMMENT})
_MPF_ENTRIES, _MPF_PREVIEW = 0xB002, 0x01


def read_header(file: BinaryIO) -> Header:
    image = JpegImageFile(file)
    segments = [
        (_COMMENT if name == "COM" else _APP0 + int(name[3:]), data) for name, data in image.applist
    ]
    metadata = _read_metadata(segments, image.info.get("icc_profile") or b"")
    notes = _losses(segments, metadata)
    if image.mode == "CMYK":
        metadata, notes = replace(metadata, icc=srgb_profile()), (*notes, CMYK_NOTE)

    decode = partial(colour_and_alpha, image)
    return Header.of_single_plane("jpeg", image.size, metadata, decode, notes=notes)


def write(picture: Picture, file: BinaryIO, quality: int | None) -> tuple[str, ...]:
    metadata, notes = _fit_into_segments(picture.metadata)
    # imagecodecs encodes straight from the array; Pillow would first copy it at 4 bytes a pixel.
    pixels = interleaved(picture.planes[0])
    encoded = memoryview(
        imagecodecs.jpeg_encode(pixels, 95 if quality is None else quality, subsampling="444")
    )
    file.write(encoded[:2])
    for marker, data in _segments(metadata):
        file.write(struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data)
    file.write(encoded[4 + int.from_bytes(encoded[4:6]) :])  # past the encoder's own JFIF segment
    return notes


def _bodies(segments: list[Segment], marker: int, prefix: bytes = b"") -> list[bytes]:
    return [data[len(prefix) :] for m, data in segments if m == marker and data.startswith(prefix)]


def _read_metadata(segments: list[Segment], icc: bytes) -> Metadata:
    iptc, resources = photoshop.split(b"".join(_bodies(segments, _APP13, _PHOTOSHOP)))
    copied = [
        (marker, data)
        for marker, data in segments
        if marker not in _NOT_COPIED or data.startswith(_EXTENDED_XMP)
    ]
    dpi = aspect = None
    jfif = b"".join(_bodies(segments, _APP0, _JFIF))
    if len(jfif) >= 7:
        unit, x, y = struct.unpack_from(">BHH", jfif, 2)
        if unit in (1, 2) and x and y:
            dpi = (x, y) if unit == 1 else (x * 2.54, y * 2.54)
        elif x and y:
            aspect = (x, y)
    # A block may run on in further segments; one that starts afresh is a duplicate.
    blocks = _bodies(segments, _APP1, exif.PREFIX)
    blocks[1:] = [block for block in blocks[1:] if not block.startswith(exif.SIGNATURES)]
    return Metadata(
        exif=exif.from_payload(b"".join(blocks)),
        xmp=next(iter(_bodies(segments, _APP1, _XMP)), b""),
        iptc=iptc,
        photoshop=resources,
        comment=b"\n".join(_bodies(segments, _COMMENT)),
        dpi=dpi,
        icc=icc,
        jpeg_aspect=aspect,
        jpeg_segments=tuple(copied),
    )


def _losses(segments: list[Segment], metadata: Metadata) -> tuple[str, ...]:
    notes = []
    if (
        xmp.mentions_gain_map(metadata.xmp)
        or _bodies(segments, _APP2, b"urn:iso:std:iso:ts:21496")
        or _bodies(segments, _APP10, b"AROT")
    ):
        notes.append(GAIN_MAP_NOTE)
    elif any(map(_has_further_frames, _bodies(segments, _APP2, b"MPF\0"))):
        notes.append("only the first frame of a multi-picture JPEG (MPO) is kept")
    if xmp.mentions_video(metadata.xmp):
        notes.append("the video of a motion photo is not kept")
    if _bodies(segments, _APP11, b"JP"):
        notes.append("Content Credentials are not kept: they sign the unprocessed pixels")
    return tuple(notes)


def _has_further_frames(index: bytes) -> bool:
    """Whether a multi-picture index lists more than the photo and its previews."""
    reader, root = exif.read_root(index)
    entries = root[_MPF_ENTRIES].value if _MPF_ENTRIES in root else b""
    class_byte = 1 if reader.order == ">" else 2
    return any(kind != _MPF_PREVIEW for kind in entries[16 + class_byte :: 16])


def _fit_into_segments(metadata: Metadata) -> tuple[Metadata, tuple[str, ...]]:
    notes = []
    for lost, shrink in (("maker note", exif.without_maker_note), ("EXIF", exif.only_display_tags)):
        if len(exif.PREFIX + metadata.exif) > _LONGEST_SEGMENT:
            metadata = replace(metadata, exif=shrink(metadata.exif))
            notes.append(f"the {lost} is not kept: JPEG holds only 64 kB of EXIF")
    if len(_XMP + metadata.xmp) > _LONGEST_SEGMENT:
        metadata = replace(metadata, xmp=b"")
        notes.append("XMP is not kept: JPEG holds only 64 kB of it")
    return metadata, tuple(notes)


def _segments(metadata: Metadata) -> list[Segment]:
    segments = []
    density = metadata.dpi or metadata.jpeg_aspect
    if density or not metadata.exif:
        x, y = (min(max(round(dots), 1), 65535) for dots in density or (1, 1))
        segments.append((_APP0, _JFIF + struct.pack(">3B2H2x", 1, 1, bool(metadata.dpi), x, y)))
    for marker, prefix, data in (
        (_APP1, exif.PREFIX, metadata.exif),
        (_APP1, _XMP, metadata.xmp),
        (_APP13, _PHOTOSHOP, photoshop.join(metadata.iptc, metadata.photoshop)),
        (_COMMENT, b"", metadata.comment),
    ):
        segments += [(marker, prefix + part) for part in _parts(data, len(prefix))]
    profile = _parts(metadata.icc, len(_ICC) + 2)
    segments += [
        (_APP2, _ICC + bytes([number, len(profile)]) + part)
        for number, part in enumerate(profile, 1)
    ]
    return sorted([*segments, *metadata.jpeg_segments], key=lambda segment: segment[0])


def _parts(data: bytes, overhead: int) -> list[bytes]:
    size = _LONGEST_SEGMENT - overhead
    return [data[start : start + size] for start in range(0, len(data), size)]
