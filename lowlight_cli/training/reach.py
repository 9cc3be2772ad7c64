"""How far from the starting weights towards the trained ones a tuned model lies.

Their errors differ, so a point between them beats both, and the more so the less exactly the
noise is known.
"""

from lowlight_cli.models.noise_estimate import NoiseEstimate
from lowlight_cli.training.crops import Crop

WHITE, CORRELATED, FAINT = 0.8, 0.5, 0.35
FAINT_BELOW = 3 / 255  # much of such noise is rounding, and clipping at black
CROPS_FOR_HALF = 8  # a few crops are soon learnt by heart


def _for_noise(noise: NoiseEstimate) -> float:
    if noise.correlated:
        return CORRELATED
    return FAINT if noise.level < FAINT_BELOW else WHITE


def reach_for(crops: list[Crop]) -> float:
    return sum(_for_noise(crop.source.noise) for crop in crops) / (len(crops) + CROPS_FOR_HALF)
