"""The one image type that crosses this package's border."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import Image

from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging import exif
from lowlight_cli.imaging.colour import srgb_profile
from lowlight_cli.imaging.metadata import Metadata
from lowlight_cli.imaging.pillow_pixels import colour_and_alpha
from lowlight_cli.imaging.samples import (
    join_alpha,
    split_alpha,
    to_bits,
    white_of,
    without_lone_channel,
)


@dataclass(frozen=True, eq=False)
class Picture:
    """Pixels as stored, never rotated. Each page, slice, time point or channel is a plane."""

    planes: list[np.ndarray]  # each H x W x 1 or 3, in the stored dtype and native byte order
    alphas: list[np.ndarray | None]  # one for each plane, H x W, never premultiplied
    white: float  # of the declared depth: 255, 4095, 65535, 1.0 for floats
    format: str  # written in this format unless another is asked for
    metadata: Metadata = field(default_factory=Metadata)
    notes: tuple[str, ...] = ()  # what the source held that cannot be kept
    has_channel_axis: bool = True  # False when made from an H x W array
    pil_info: dict[Any, Any] = field(default_factory=dict)

    @property
    def bits(self) -> int:
        """The declared depth of integer samples."""
        return int(self.white).bit_length()

    def with_planes(self, planes: Sequence[np.ndarray]) -> Picture:
        """The same picture with new pixels of the same shapes and dtypes."""
        if [(p.shape, p.dtype) for p in planes] != [(p.shape, p.dtype) for p in self.planes]:
            raise ValueError("new planes must match the old ones in number, shape and dtype")
        return replace(self, planes=list(planes))

    @classmethod
    def from_array(cls, array: np.ndarray) -> Picture:
        """From H x W or H x W x C, where C is grey, grey and alpha, RGB or RGBA."""
        if array.ndim not in (2, 3) or not array.size or np.atleast_3d(array).shape[2] > 4:
            raise LowlightError(
                f"expected an image of H x W or H x W x C with 1 to 4 channels, not {array.shape}"
            )
        if array.dtype.kind not in "uif":
            raise LowlightError(f"expected integer or floating-point pixels, not {array.dtype}")
        colour, alpha = split_alpha(array.astype(array.dtype.newbyteorder("="), copy=False))
        fits_png = colour.dtype in (np.uint8, np.uint16)
        return cls(
            [colour],
            [alpha],
            white_of(colour.dtype),
            "png" if fits_png else "tiff",
            has_channel_axis=array.ndim == 3,
        )

    def to_array(self) -> np.ndarray:
        if len(self.planes) > 1:
            raise LowlightError(f"a stack of {len(self.planes)} planes is not a single image")
        pixels = join_alpha(self.planes[0], self.alphas[0])
        return pixels if self.has_channel_axis else without_lone_channel(pixels)

    @classmethod
    def from_pil(cls, image: Image.Image) -> Picture:
        """Palettes become grey or RGB, a transparent colour becomes alpha, CMYK becomes sRGB."""
        if getattr(image, "is_animated", False) and image.format in ("GIF", "PNG", "WEBP", "AVIF"):
            raise animation_error(image.format)
        colour, alpha = colour_and_alpha(image)
        info = dict(image.info)
        if alpha is not None:
            info.pop("transparency", None)
        if image.mode in ("CMYK", "LAB"):
            info["icc_profile"] = srgb_profile()
        metadata = Metadata(
            exif=exif.from_payload(info.get("exif") or b""), icc=info.get("icc_profile") or b""
        )
        if metadata.exif:
            info["exif"] = exif.PREFIX + metadata.exif
        return replace(
            cls.from_array(colour),
            alphas=[alpha],
            metadata=metadata,
            has_channel_axis=colour.shape[2] > 1 or alpha is not None,
            pil_info=info,
        )

    def to_pil(self) -> Image.Image:
        """Pillow has deep samples only for plain grey; anything else comes as 8 bits."""
        pixels = without_lone_channel(np.atleast_3d(self.to_array()))
        if pixels.ndim == 3 or pixels.dtype not in (np.uint16, np.int32, np.float32):
            pixels = to_bits(pixels, self.white, 8)
        image = Image.fromarray(pixels)
        image.info.update(self.pil_info)
        return image


def animation_error(format: str) -> LowlightError:
    return LowlightError(f"animated {format} is not supported; export its frames as still images")
