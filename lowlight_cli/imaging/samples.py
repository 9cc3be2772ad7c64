"""Array helpers for pixel samples, which work in strips so that no large temporary is made."""

from collections.abc import Iterator

import numpy as np

_STRIP_PIXELS = 1 << 20


def strips(height: int, width: int) -> Iterator[slice]:
    """Row ranges of about a megapixel that cover the picture."""
    rows = max(1, _STRIP_PIXELS // max(1, width))
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def white_of(dtype: np.dtype) -> float:
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def rescale(samples: np.ndarray, white: float, bits: int) -> np.ndarray:
    """Map 0..white onto unsigned integers of `bits` bits, clipping what lies outside."""
    dtype, top = (np.uint8 if bits <= 8 else np.uint16), 2**bits - 1
    if samples.dtype == dtype and white == top:
        return samples
    scaled = np.empty(samples.shape, dtype)
    for rows in strips(*samples.shape[:2]):
        strip = np.nan_to_num(samples[rows].astype(np.float64), copy=False).clip(0, white)
        scaled[rows] = np.rint(strip * (top / white))
    return scaled


def split_alpha(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """H x W or H x W x 1..4 -> colour (H x W x 1 or 3) and alpha (H x W, or None)."""
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (1, 3):
        return pixels, None
    return np.ascontiguousarray(pixels[..., :-1]), pixels[..., -1].copy()


def join_alpha(colour: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    return colour if alpha is None else np.dstack([colour, alpha])


def as_rgb(colour: np.ndarray) -> np.ndarray:
    return colour if colour.shape[2] == 3 else colour.repeat(3, axis=2)


def without_lone_channel(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels
