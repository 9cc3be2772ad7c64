"""From a sensor's colour mosaic to RGB, in the ways that give camera noise its grain."""

import cv2
import numpy as np

BILINEAR = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])
GREEN_ALONG = np.array([[-0.25, 0.5, 0.5, 0.5, -0.25]])
SLOPE, CURVATURE = np.array([[1.0, 0, -1]]), np.array([[-1.0, 0, 2, 0, -1]])


def _symmetric(centre: float, side: float, corner: float, far: float) -> np.ndarray:
    taps = np.zeros((5, 5), np.float32)
    taps[1:4, 1:4] = [[corner, side, corner], [side, centre, side], [corner, side, corner]]
    taps[2, ::4] = taps[::4, 2] = far
    return taps


def linear_demosaic(mosaics: np.ndarray, sharp: float) -> np.ndarray:
    """H x W x N RGGB mosaics to N x H x W x 3; `sharp` runs from bilinear to Malvar's filters."""
    peak = _symmetric(4, 0, 0, -1) * sharp / 8
    along = _symmetric(5, 0, -1, 0.5) * sharp / 8
    along[2, ::4], along[2, 1::2] = -sharp / 8, 0.5
    kernels = _symmetric(0, 0.25, 0, 0) + peak, _symmetric(0, 0, 0.25, 0) + 1.5 * peak
    own = mosaics.transpose(2, 0, 1)
    cross, diagonal, row, column = (
        cv2.filter2D(mosaics, -1, kernel).transpose(2, 0, 1)
        for kernel in (*kernels, along, along.T.copy())
    )
    sites = {
        (0, 0): (own, cross, diagonal),
        (0, 1): (row, own, column),
        (1, 0): (column, own, row),
        (1, 1): (diagonal, cross, own),
    }
    image = np.empty((*own.shape, 3), np.float32)
    for (y, x), sources in sites.items():
        for channel, source in enumerate(sources):
            image[:, y::2, x::2, channel] = source[:, y::2, x::2]
    return image


def directional_demosaic(mosaics: np.ndarray, window: int) -> np.ndarray:
    """Hamilton and Adams: green follows the smoother direction, which turns noise into mazes."""
    greens, roughness = [], []
    for turned in (np.asarray, np.transpose):
        green, slope, curvature = (
            cv2.filter2D(mosaics, -1, turned(taps).copy())
            for taps in (GREEN_ALONG, SLOPE, CURVATURE)
        )
        greens.append(green)
        roughness.append(cv2.blur(abs(slope) + abs(curvature), (window, window)))
    y, x = np.indices((*mosaics.shape[:2], 1))[:2] % 2
    green = np.where(y != x, mosaics, np.where(roughness[0] < roughness[1], *greens))
    red, blue = (
        green + cv2.filter2D((mosaics - green) * (y + x == site), -1, BILINEAR) for site in (0, 2)
    )
    return np.stack([red, green, blue], 3).transpose(2, 0, 1, 3)
