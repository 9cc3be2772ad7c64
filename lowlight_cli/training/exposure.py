"""How bright a photo ought to be: the scene-dependent target that replaces eq. 16's constant."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lowlight_cli.models.illumination import quantiles

DIM, WELL_LIT = 0.405, 0.485  # the geometric mean of mid-tones and highlights
# The most that a photo's mean is multiplied by.
LARGEST_GAIN, GAIN_WITH_LIGHTS, NIGHT_GAIN = 40.0, 2.7, 2.4
CLEAN, NOISY = 0.016, 0.03  # the noise floor, as a share of the mean
DAYLIGHT = 0.55  # the mean that a clean, evenly lit photo is brought to
BACKLIT_LIFT = 0.05
TOE = 0.41  # a crushed photo is raised to the power of 1 minus this


class ExposureTarget(NamedTuple):
    """Each is N x 1 x 1 x 1."""

    mean: Tensor
    daylight: Tensor  # 1 where the mean is a normal photo's, less where night is to stay night
    lights: Tensor  # 1 where something in the photo is near white already
    local: Tensor  # how much local contrast to add; none where it would only show noise
    crushed: Tensor  # 1 where all of the photo lies in the toe of the camera's tone curve
    headroom: Tensor  # 1 where a crushed photo will fit below white without being squeezed
    murk: Tensor  # 1 where the photo is so dark all over that its colours cannot be trusted


def _ramp(values: Tensor, start: float, end: float) -> Tensor:
    share = ((values - start) / (end - start)).clamp(0, 1)
    return share * share * (3 - 2 * share)


def _daylight_mean(mean: Tensor, highlights: Tensor, noisy: Tensor) -> Tensor:
    """Gain shows noise, so a noisy photo stays darker. So does one whose highlights stand out."""
    flatness = (3.1 * mean / highlights).clamp(0.5, 1.7) ** 0.2
    cautious = (0.44 * (mean / 0.06) ** 0.22 * flatness**1.4).clamp(max=0.5)
    return torch.lerp(DAYLIGHT * flatness.clamp(max=1), cautious, noisy)


def exposure_target(thumbnail: Tensor, noise: Tensor) -> ExposureTarget:
    brightest = thumbnail.amax(1)
    mean = thumbnail.mean((1, 2, 3)).clamp(min=1e-4)
    value = brightest.mean((1, 2)).clamp(min=1e-4)
    shares = 0.3, 0.5, 0.9, 0.99, 0.999
    shade, median, bright, highlights, peak = quantiles(brightest, shares).unbind(1)
    noisy = _ramp((noise.flatten() / mean).log(), math.log(CLEAN), math.log(NOISY))

    # The median finds a backlit subject, which a bright sky hides from the mean.
    mid_tones = torch.minimum(median, (mean + value) / 2)
    lightness = (mid_tones * highlights.clamp(max=0.8)).sqrt()
    need = (1 - _ramp(lightness, DIM, WELL_LIT)) * (1 - _ramp(mean, 0.32, 0.42))

    # A dark photo with lights in it was exposed for them. If they are small and far above the
    # rest, or the rest is truly black, it is night and not a mistake.
    lights = _ramp((highlights + peak) / 2, 0.68, 0.92)
    small = _ramp((peak / (bright + 0.003)).log2(), 0.4, 1)
    night = _ramp(peak, 0.2, 0.45) * _ramp((peak / (median + 0.003)).log2(), 3.2, 5)
    night = night * torch.maximum(small, 1 - _ramp(median, 0.01, 0.03))

    # Only a frame that is dark all over has a cast to correct; a sunset has highlights.
    murk = (1 - _ramp(mean, 0.03, 0.13)) * noisy
    normal = _daylight_mean(mean, highlights, noisy)
    # Strong colour looks bright at a lower mean.
    normal = torch.minimum(normal, torch.lerp(0.68 * mean / value, normal, murk))
    gain = torch.minimum(
        LARGEST_GAIN * (GAIN_WITH_LIGHTS / LARGEST_GAIN) ** lights,
        LARGEST_GAIN * (NIGHT_GAIN / LARGEST_GAIN) ** night,
    )
    reachable = torch.minimum(normal * torch.minimum(1 - night / 2, 1 - lights / 6), mean * gain)
    crushed = need * (1 - night) * (1 - lights) * noisy * (1 - _ramp(mean, 0.11, 0.22))
    raised_highlights = normal * (highlights / mean) ** (1 - TOE)
    # A third of the frame in shade, though not black, beside a bright sky or window.
    backlit = _ramp(bright, 0.6, 0.8) * _ramp(shade, 0.02, 0.05) * (1 - _ramp(shade, 0.15, 0.24))
    local = need * (1 - 0.6 * torch.maximum(lights, night))
    parts = ExposureTarget(
        mean=mean + torch.maximum(need * (reachable - mean), BACKLIT_LIFT * backlit),
        daylight=reachable / normal,
        lights=lights,
        local=torch.maximum(local, backlit) * (1 - noisy),
        crushed=crushed,
        headroom=crushed * (1 - _ramp(raised_highlights, 0.85, 1.6)),
        murk=murk * (1 - night) * (1 - lights),
    )
    return ExposureTarget(*(part.view(-1, 1, 1, 1) for part in parts))
