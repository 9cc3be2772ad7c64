"""What a file says about its pixels, kept as the bytes it was written in."""

from dataclasses import dataclass, field, replace

import numpy as np

from lowlight_cli.imaging import exif, xmp
from lowlight_cli.imaging.ifd import ByteOrder, Directory

GAIN_MAP_NOTE = "the HDR gain map is not kept"


@dataclass(frozen=True, eq=False)
class TiffPage:
    """How one page of a TIFF stores its planes."""

    tags: Directory = field(default_factory=dict)  # those that do not describe storage
    plane_count: int = 1  # more when a page holds several microscopy channels
    planar: bool = False
    packed_bits: int | None = None  # 12 when two samples take three bytes
    compression: int = 8  # Deflate
    min_is_white: bool = False
    premultiplied: bool = False
    lookup_table: np.ndarray | None = None  # false colour for intensities
    own_depth: tuple[np.dtype, float] | None = None  # dtype and white, where pages differ in them
    spare_channels: np.ndarray | None = None  # H x W x N masks or spot colours, left as they are


@dataclass(frozen=True)
class TiffLayout:
    pages: tuple[TiffPage, ...]
    order: ByteOrder
    bigtiff: bool = False
    imagej: bool = False


@dataclass(frozen=True)
class Metadata:
    exif: bytes = b""
    xmp: bytes = b""
    iptc: bytes = b""
    photoshop: bytes = b""  # resources other than IPTC
    comment: bytes = b""
    dpi: tuple[float, float] | None = None  # the container's own; EXIF may hold another
    icc: bytes = b""
    cicp: tuple[int, int] | None = None  # primaries and transfer, as codes of ITU-T H.273
    lossless: bool = False  # in a format that is usually lossy

    # What only one format can hold.
    jpeg_aspect: tuple[int, int] | None = None  # a density without a unit
    jpeg_segments: tuple[tuple[int, bytes], ...] = ()
    png_colour: tuple[tuple[bytes, bytes], ...] = ()
    png_chunks: tuple[tuple[bytes, bytes], ...] = ()
    tiff: TiffLayout | None = None

    @property
    def orientation(self) -> int:
        return exif.orientation(self.exif)

    def with_orientation(self, orientation: int) -> Metadata:
        return replace(
            self,
            exif=exif.with_orientation(self.exif, orientation),
            xmp=xmp.with_orientation(self.xmp, orientation),
        )
