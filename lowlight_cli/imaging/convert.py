"""Fit a picture to what a format can hold: refuse what would lose pixels, and say the rest."""

from dataclasses import dataclass, replace
from typing import Any

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging import exif
from lowlight_cli.imaging.colour import equivalent_profile, is_grey_profile
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.orientation import upright
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.samples import to_bits, white_of


@dataclass(frozen=True)
class Capacity:
    name: str
    depths: tuple[int, ...]  # empty for any dtype
    fields: str  # of `Metadata`, where losing one is worth a note
    longest_side: int = 2**31 - 1
    has_alpha: bool = True

    def holds(self, field: str) -> bool:
        return field in self.fields.split()


CAPACITIES = {
    "jpeg": Capacity(
        "JPEG", (8,), "exif xmp iptc photoshop comment dpi icc jpeg_segments", 65500, False
    ),
    "png": Capacity("PNG", (8, 16), "exif xmp iptc photoshop comment dpi icc png_chunks", 10**6),
    "tiff": Capacity("TIFF", (), "exif xmp iptc photoshop icc tiff"),
    "webp": Capacity("WebP", (8,), "exif xmp icc", 16383),
    "avif": Capacity("AVIF", (8, 10, 12), "exif xmp icc", 32768),
    "heic": Capacity("HEIC", (8, 10, 12), "exif xmp iptc icc", 16384),
    "bmp": Capacity("BMP", (8,), "dpi"),
    "gif": Capacity("GIF", (8,), "comment", 65535),
}
_FIELD_NAMES = {
    "exif": "EXIF",
    "xmp": "XMP",
    "iptc": "IPTC",
    "photoshop": "Photoshop settings",
    "comment": "the comment",
    "icc": "the colour profile",
    "jpeg_segments": "JPEG vendor data",
    "png_chunks": "PNG text",
}


def fit_to_format(picture: Picture, format: str) -> tuple[Picture, list[str]]:
    capacity = CAPACITIES[format]
    _refuse_lost_pixels(picture, capacity)
    picture, depth_notes = _fit_depth(picture, capacity)
    if not capacity.has_alpha:
        picture = replace(picture, alphas=[None])
    if not capacity.holds("exif"):
        orientation, alpha = picture.metadata.orientation, picture.alphas[0]
        picture = replace(
            picture,
            planes=[upright(picture.planes[0], orientation)],
            alphas=[None if alpha is None else upright(alpha, orientation)],
        )
    is_grey = picture.planes[0].shape[2] == 1 and format != "webp"  # which has no grey
    metadata, metadata_notes = _fit_metadata(
        _translate(picture, format, is_grey), capacity, is_grey
    )
    return replace(picture, metadata=metadata), depth_notes + metadata_notes


def _refuse_lost_pixels(picture: Picture, capacity: Capacity) -> None:
    if capacity.holds("tiff"):
        return
    name, alpha, layout = capacity.name, picture.alphas[0], picture.metadata.tiff
    if len(picture.planes) > 1:
        raise LowlightError(f"{name} cannot hold its {len(picture.planes)} planes; use TIFF")
    if layout and layout.pages[0].spare_channels is not None:
        raise LowlightError(f"{name} cannot hold its extra channels; use TIFF")
    if not capacity.has_alpha and alpha is not None and alpha.min() < picture.white:
        raise LowlightError(f"{name} cannot hold its transparency (alpha); use PNG, WebP or TIFF")
    if max(picture.planes[0].shape[:2]) > capacity.longest_side:
        raise LowlightError(f"{name} holds at most {capacity.longest_side} pixels a side; use TIFF")


def _fit_depth(picture: Picture, capacity: Capacity) -> tuple[Picture, list[str]]:
    plane, alpha, white = picture.planes[0], picture.alphas[0], picture.white
    if not capacity.depths and (picture.metadata.tiff or white == white_of(plane.dtype)):
        return picture, []
    depths, is_float = capacity.depths or (16,), plane.dtype.kind == "f"
    bits = next((d for d in depths if not is_float and d >= picture.bits), depths[-1])
    notes = []
    if is_float or bits < picture.bits:
        notes.append(f"samples are reduced to {bits} bits, the most that {capacity.name} holds")
    if plane.dtype.kind != "u" and (plane.min() < 0 or plane.max() > white):
        notes.append(f"values below black or above white are clipped in {capacity.name}")
    fitted = replace(
        picture,
        planes=[to_bits(plane, white, bits)],
        alphas=[None if alpha is None else to_bits(alpha, white, bits)],
        white=float(2**bits - 1),
    )
    return fitted, notes


def _translate(picture: Picture, format: str, is_grey: bool) -> Metadata:
    """Say colour and resolution again in a way that the target format understands."""
    metadata, capacity = picture.metadata, CAPACITIES[format]
    if format == picture.format:
        return metadata
    # Every format and viewer that knows colour knows ICC profiles.
    icc = metadata.icc or equivalent_profile(metadata, is_grey)
    metadata = replace(metadata, icc=icc, cicp=None)
    if capacity.holds("dpi"):
        return replace(metadata, dpi=metadata.dpi or exif.dpi(metadata.exif))
    if metadata.dpi and not exif.dpi(metadata.exif):
        return replace(metadata, exif=exif.with_dpi(metadata.exif, metadata.dpi))
    return metadata


def _fit_metadata(
    metadata: Metadata, capacity: Capacity, is_grey: bool
) -> tuple[Metadata, list[str]]:
    lost = [f for f in _FIELD_NAMES if getattr(metadata, f) and not capacity.holds(f)]
    if is_grey_profile(metadata.icc) and not is_grey and "icc" not in lost:
        lost.append("icc")
    empty: dict[str, Any] = {field: getattr(Metadata(), field) for field in lost}
    notes = [f"{_FIELD_NAMES[field]} cannot be kept in {capacity.name}" for field in lost]
    return replace(metadata, **empty), notes
