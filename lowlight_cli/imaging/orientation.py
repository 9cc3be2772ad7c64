"""The eight EXIF orientations, as views of an array."""

import numpy as np

# orientation -> (quarter turns anticlockwise, then mirrored left to right)
TURNS_AND_MIRROR = {
    1: (0, False),
    2: (0, True),
    3: (2, False),
    4: (2, True),
    5: (3, True),
    6: (3, False),
    7: (1, True),
    8: (1, False),
}


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    turns, mirrored = TURNS_AND_MIRROR[orientation]
    turned = np.rot90(stored, turns)
    return turned[:, ::-1] if mirrored else turned


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    turns, mirrored = TURNS_AND_MIRROR[orientation]
    return np.rot90(shown[:, ::-1] if mirrored else shown, -turns)
