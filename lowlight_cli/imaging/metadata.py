"""What a file says about its pixels, in a form that is not tied to one format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metadata:
    exif: bytes = b""
    xmp: bytes = b""
    icc: bytes = b""
    dpi: tuple[float, float] | None = None
