"""Exposures that hold steady across the frames of a time-lapse."""

from typing import NamedTuple

import numpy as np

SMOOTHING_FRAMES = 30
LARGEST_FLICKER = 0.35  # in log brightness; a larger jump is a change in the scene


class FrameSurvey(NamedTuple):
    exposure: tuple[float, ...]  # the model's choice for this frame alone; log gain comes first
    log_brightness: np.ndarray  # a coarse grid


def steady_exposures(surveys: list[FrameSurvey]) -> list[tuple[float, ...]]:
    """Follows slow changes such as dusk, and cancels the camera's own flicker."""
    exposures = _smoothed(np.array([survey.exposure for survey in surveys]))
    # The median over the grid ignores whatever moves through part of the frame.
    steps = np.median(np.diff([survey.log_brightness for survey in surveys], axis=0), axis=1)
    brightness = np.cumsum([0, *np.where(abs(steps) < LARGEST_FLICKER, steps, 0)])[:, None]
    exposures[:, :1] = (_smoothed(brightness) - brightness).clip(-LARGEST_FLICKER, LARGEST_FLICKER)
    return [tuple(row) for row in exposures.round(4).tolist()]


def _smoothed(series: np.ndarray) -> np.ndarray:
    """A straight line fitted around each frame, which a steady trend passes through unchanged."""
    smooth, reach = np.empty_like(series), 3 * SMOOTHING_FRAMES
    for frame in range(len(series)):
        near = np.arange(max(frame - reach, 0), min(frame + reach + 1, len(series)))
        weights = np.exp(-0.5 * ((near - frame) / SMOOTHING_FRAMES) ** 2)
        centre = np.average(near, weights=weights)
        # The added term keeps a short run's jitter from passing for a trend.
        spread = weights @ (near - centre) ** 2 + SMOOTHING_FRAMES**2
        line = 1 / weights.sum() + (frame - centre) * (near - centre) / spread
        smooth[frame] = (weights * line) @ series[near]
    return smooth
