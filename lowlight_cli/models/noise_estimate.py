"""The level and correlation of noise, from noisy patches alone.

Second differences cancel smooth content. Taken between adjacent pixels they also cancel much of
any correlated noise, so comparing them with those taken further apart reveals the correlation.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 16
LAGS = (1, 2, 3)
BRIGHTNESS_BINS = 8
FLAT_SHARE = 0.3
CORRELATED_ABOVE = 0.25
TINY = 1e-12
ROUNDING = 0.29 / 255  # the noise of storing 8 bits
NOISELESS_CHANGE = 8 / 255  # still enough to smooth JPEG blocks


@dataclass(frozen=True)
class NoiseEstimate:
    brightness: Tensor  # rising
    variance: Tensor  # at each of those, averaged over the channels
    neighbour_correlation: float
    channel_correlation: float

    @property
    def level(self) -> float:
        """The standard deviation at a typical brightness, with white as 1."""
        return self.variance.mean().sqrt().item()

    @property
    def correlated(self) -> bool:
        return self.neighbour_correlation > CORRELATED_ABOVE

    def variance_at(self, brightness: Tensor) -> Tensor:
        if len(self.brightness) == 1:
            return self.variance.expand_as(brightness)
        upper = torch.bucketize(brightness, self.brightness).clamp(1, len(self.brightness) - 1)
        low, high = self.brightness[upper - 1], self.brightness[upper]
        share = ((brightness - low) / (high - low + TINY)).clamp(0, 1)
        within = torch.lerp(self.variance[upper - 1], self.variance[upper], share)
        return within + self.slope * (brightness - self.brightness[-1]).clamp(min=0)

    @property
    def slope(self) -> Tensor:
        """Shot noise goes on growing in highlights too small to fill a block."""
        offsets = self.brightness - self.brightness.mean()
        fitted = (offsets * self.variance).sum() / (offsets.square().sum() + TINY)
        return fitted.clamp(min=0).minimum(self.variance[-1] / (self.brightness[-1] + TINY))


def _second_differences(blocks: Tensor, lag: int) -> Tensor:
    """Along both axes, scaled to keep the variance of white noise."""
    for axis in (2, 3):
        length = blocks.shape[axis] - 2 * lag
        before, centre, after = (blocks.narrow(axis, k * lag, length) for k in range(3))
        blocks = before + after - 2 * centre
    return blocks / 6


def _finest_variances(blocks: Tensor) -> Tensor:
    return _second_differences(blocks, 1).square().mean((1, 2, 3))


def blocks_of(patches: Tensor) -> Tensor:
    blocks = patches.unfold(2, BLOCK, BLOCK).unfold(3, BLOCK, BLOCK)
    return blocks.permute(0, 2, 3, 1, 4, 5).flatten(0, 2)


def largest_noise(patches: Tensor) -> float:
    """How much may be taken from a pixel. In a drawing, thin strokes would pass for impulses."""
    blocks = blocks_of(patches)
    unclipped = (blocks.amax((1, 2, 3)) > 0) & (blocks.amin((1, 2, 3)) < 1)
    noiseless = _finest_variances(blocks) <= TINY
    return NOISELESS_CHANGE if (noiseless & unclipped).sum() > unclipped.sum() / 2 else math.inf


def noise_floor(patches: Tensor) -> Tensor:
    """The finest variation in the smoothest tenth of the patches, with white as 1."""
    variances = _finest_variances(blocks_of(patches))
    return (variances.quantile(0.1) + ROUNDING**2).sqrt()


def estimate_noise(patches: Tensor) -> NoiseEstimate:
    """`patches` is N x 3 x H x W, at native scale and at least BLOCK on a side."""
    blocks = blocks_of(patches)
    differences = [_second_differences(blocks, lag) for lag in LAGS]
    variances = torch.stack([d.square().mean((1, 2, 3)) for d in differences], 1)
    # Blown, black or painted blocks say nothing about the sensor.
    usable = (variances[:, 0] > TINY).nonzero()[:, 0]
    if not len(usable):
        return NoiseEstimate(patches.new_zeros(1), patches.new_zeros(1), 0.0, 1.0)
    brightness = blocks.mean((1, 2, 3))
    structure = F.avg_pool2d(blocks.mean(1, keepdim=True), 2).var((1, 2, 3))
    by_brightness = usable[brightness[usable].argsort()]
    bins = by_brightness.tensor_split(min(BRIGHTNESS_BINS, 1 + len(usable) // 24))
    flattest = [b[structure[b].argsort()[: 1 + int(FLAT_SHARE * len(b))]] for b in bins]
    by_lag = torch.stack([variances[chosen].quantile(0.5, 0) for chosen in flattest])

    # With correlation r between neighbours only, lag 1 keeps (1 - 4r/3)^2 of the variance.
    kept = (by_lag[:, 0] / (by_lag[:, 1] + TINY)).quantile(0.5).sqrt().item()
    correlation = min(max(0.75 * (1 - kept), 0.0), 1.0)
    samples = differences[1][torch.cat(flattest)].transpose(0, 1).flatten(1)
    between_channels = torch.corrcoef(samples).nan_to_num()
    # Noise stops growing with the lag and texture does not, so lag 3 may pass lag 2 only so far.
    far = torch.minimum(by_lag[:, 2], 1.4 * by_lag[:, 1])
    return NoiseEstimate(
        torch.stack([brightness[chosen].mean() for chosen in flattest]),
        far if correlation > CORRELATED_ABOVE else by_lag[:, 0],
        correlation,
        (between_channels.sum().item() - between_channels.trace().item()) / 6,
    )
