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


def rescale(samples: np.ndarray, white: float, dtype: np.dtype, new_white: float) -> np.ndarray:
    """The same picture in another dtype. Integers are clipped to what they can hold."""
    if samples.dtype == dtype and white == new_white:
        return samples
    scaled = np.empty(samples.shape, dtype)
    for rows in strips(*samples.shape[:2]):
        strip = samples[rows].astype(np.float64) * (new_white / white)
        if dtype.kind != "f":
            strip = np.rint(np.nan_to_num(strip).clip(np.iinfo(dtype).min, new_white))
        scaled[rows] = strip
    return scaled


def to_bits(samples: np.ndarray, white: float, bits: int) -> np.ndarray:
    return rescale(samples, white, np.dtype(np.uint8 if bits <= 8 else np.uint16), 2**bits - 1)


def split_alpha(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """H x W or H x W x 1..4 -> colour (H x W x 1 or 3) and alpha (H x W, or None)."""
    pixels = np.atleast_3d(pixels)
    if pixels.shape[2] in (1, 3):
        return np.ascontiguousarray(pixels), None
    return np.ascontiguousarray(pixels[..., :-1]), pixels[..., -1].copy()


def join_alpha(colour: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    return colour if alpha is None else np.dstack([colour, alpha])


def interleaved(colour: np.ndarray, alpha: np.ndarray | None = None) -> np.ndarray:
    """As encoders want it: plain grey is H x W, and even an axis of length 1 has a true stride."""
    pixels = without_lone_channel(join_alpha(colour, alpha))
    return pixels.ravel().reshape(pixels.shape)


def as_rgb(colour: np.ndarray) -> np.ndarray:
    return colour if colour.shape[2] == 3 else colour.repeat(3, axis=2)


def without_lone_channel(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def grey_if_neutral(colour: np.ndarray, tolerance: int = 0) -> np.ndarray:
    """For 8-bit formats that can only store grey as three equal channels."""
    for rows in strips(*colour.shape[:2]):
        if np.abs(colour[rows].astype(np.int16) - colour[rows, :, 1:2]).max() > tolerance:
            return colour
    return np.ascontiguousarray(colour[..., 1:2])


def premultiply(colour: np.ndarray, alpha: np.ndarray, white: float, power: int = 1) -> np.ndarray:
    """Colour times opacity, or with `power` -1 the straight colour back."""
    result = np.empty_like(colour)
    for rows in strips(*alpha.shape):
        opacity = alpha[rows, :, None].astype(np.float64) / white
        factor = np.power(opacity, power, out=np.zeros_like(opacity), where=opacity > 0)
        strip = colour[rows] * factor
        result[rows] = strip if colour.dtype.kind == "f" else np.rint(strip).clip(0, white)
    return result
