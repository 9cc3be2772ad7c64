"""Made-up scenes of overlapping discs, which have a photo's edges and detail at every scale."""

import cv2
import numpy as np
from numpy.random import Generator

SIDE, DISCS = 256, 3000


def fallen_leaves(rng: Generator) -> np.ndarray:
    """SIDE x SIDE, 8-bit RGB."""
    canvas = np.full((2 * SIDE, 2 * SIDE, 3), 128, np.uint8)
    radii = rng.uniform(2, 12) * rng.uniform(1e-3, 1, DISCS) ** -0.5
    tints = rng.normal(0, rng.uniform(0, 15), (DISCS, 3)) + rng.normal(0, 20, 3)
    colours = tints + rng.normal(rng.uniform(60, 190), rng.uniform(4, 45), (DISCS, 1))
    centres = rng.integers(2 * SIDE, size=(DISCS, 2))
    for centre, radius, colour in zip(centres, radii, colours, strict=True):
        cv2.circle(canvas, centre.tolist(), int(radius), colour.tolist(), -1)
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
