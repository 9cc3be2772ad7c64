"""PSNR and SSIM between two H x W x C arrays of any dtype, on the scale 0..white."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

MAX_PSNR = 60.0  # so that one identical pair cannot carry a mean

_WINDOW = 11
_WINDOW_SIGMA = 1.5
_MEAN_FLOOR = 0.01**2
_VARIANCE_FLOOR = 0.03**2
_BAND_ROWS = 128  # a large photo is never whole in floating point

Pixels = NDArray[np.generic]
Band = NDArray[np.float64]


def psnr(a: Pixels, b: Pixels, white: float) -> float:
    """Peak signal-to-noise ratio in dB, capped at MAX_PSNR."""
    return psnr_of_error(mean_squared_error(a, b, white))


def mean_squared_error(a: Pixels, b: Pixels, white: float) -> float:
    """With white as 1."""
    return sum(float(np.square(x - y).sum()) for x, y in _bands(a, b, white, overlap=0)) / a.size


def psnr_of_error(mean_squared_error: float) -> float:
    return -10 * math.log10(max(mean_squared_error, 10 ** (-MAX_PSNR / 10)))


def ssim(a: Pixels, b: Pixels, white: float) -> float:
    """Structural similarity (Wang et al. 2004), averaged over every whole window and channel.

    A picture narrower than the window is scored with the largest window that fits.
    """
    margin = (min(_WINDOW, *a.shape[:2]) - 1) // 2
    total, count = 0.0, 0
    for x, y in _bands(a, b, white, overlap=2 * margin):
        similarity = _similarity_map(x, y, margin)
        total += float(similarity.sum())
        count += similarity.size
    return total / count


def _bands(a: Pixels, b: Pixels, white: float, overlap: int) -> Iterator[tuple[Band, Band]]:
    """Matching strips of one channel, scaled to 0..1."""
    if a.shape != b.shape:
        raise ValueError(f"cannot compare shapes {a.shape} and {b.shape}")
    for top in range(0, a.shape[0] - overlap, _BAND_ROWS):
        for channel in range(a.shape[2]):
            band = np.s_[top : top + _BAND_ROWS + overlap, :, channel]
            yield a[band].astype(np.float64) / white, b[band].astype(np.float64) / white


def _similarity_map(x: Band, y: Band, margin: int) -> Band:
    height, width = x.shape
    window = 2 * margin + 1

    def local_mean(values: Band) -> Band:
        blurred = np.asarray(cv2.GaussianBlur(values, (window, window), _WINDOW_SIGMA), np.float64)
        return blurred[margin : height - margin, margin : width - margin]

    mean_x, mean_y = local_mean(x), local_mean(y)
    mean_product, mean_squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance = local_mean(x * y) - mean_product
    variances = local_mean(x * x + y * y) - mean_squares
    luminance = (2 * mean_product + _MEAN_FLOOR) / (mean_squares + _MEAN_FLOOR)
    structure = (2 * covariance + _VARIANCE_FLOOR) / (variances + _VARIANCE_FLOOR)
    return luminance * structure
