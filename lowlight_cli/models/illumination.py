"""DEnet's LUMnet and LCnet: how a scene is lit, and how far to correct it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight_cli.models.attention import Transformer
from lowlight_cli.models.base_layer import BaseLayer, log_brightness
from lowlight_cli.models.convolution import Conv, zeroed
from lowlight_cli.models.unet import chain

QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 0.995, 0.999)
STATISTICS = 2 * (2 * len(QUANTILES) + 3) + 7
DARKEST = 0.001
BLACK = 0.002  # where the toe stops steepening


@dataclass(frozen=True)
class IlluminationShape:
    grid: int  # LUMnet's resolution; 0 is the picture's own
    width: int
    blocks: int
    expansion: float
    correction_width: int


class Correction(NamedTuple):
    exponent: Tensor  # alpha of eq. 11, N x 1 x 1 x 1
    tint: Tensor  # the logarithm of the ambient light's colour, N x 3 x 1 x 1
    saturation: Tensor  # N x 1 x 1 x 1
    hue_hold: Tensor  # 1 keeps a bright colour's hue; 0 lets it pale, as a longer exposure would
    adaptation: Tensor  # how far the ambient light follows the base layer, evening it out
    clarity: Tensor  # how far it runs against the detail, which the curve would otherwise flatten
    toe: Tensor  # how far it follows each pixel, which undoes a camera's crushed shadows
    knee: Tensor  # 1 rolls highlights off gently; more keeps their contrast for longer


def quantiles(planes: Tensor, shares: tuple[float, ...]) -> Tensor:
    """N x H x W to N x len(shares). NumPy sorts these far faster than torch does."""
    ordered = np.sort(planes.detach().flatten(1).cpu().numpy())
    picks = [round(share * (ordered.shape[1] - 1)) for share in shares]
    return torch.from_numpy(ordered[:, picks]).to(planes.device)


def _logarithmic(values: Tensor) -> Tensor:
    return (values.clamp(min=0) + 2 * DARKEST).log() / 1.5 + 1.3


def statistics(thumbnail: Tensor, noise: Tensor) -> Tensor:
    """Histogram, colour cast and noise. Highlights tell a night scene from an underexposed day."""
    grey, brightest = thumbnail.mean(1), thumbnail.amax(1)
    means = torch.stack([p.mean((1, 2)) for p in (grey, brightest, thumbnail.amin(1))], 1)
    levels = torch.cat([quantiles(grey, QUANTILES), quantiles(brightest, QUANTILES), means], 1)
    casts = [
        _logarithmic(colour) - _logarithmic(colour.mean(1, keepdim=True))
        for colour in (thumbnail.mean((2, 3)), thumbnail.square().square().mean((2, 3)) ** 0.25)
    ]
    noisiness = (noise.view(-1, 1) / means[:, :1].clamp(min=DARKEST)).log().add(3.6).tanh()
    # The logarithm tells dark photos apart, the plain value bright ones.
    parts = _logarithmic(levels), 4 * levels - 1.5, 4 * torch.cat(casts, 1), 3 * noisiness
    return torch.cat(parts, 1)


def _perceptron(inputs: int, hidden: int) -> nn.Sequential:
    sizes = inputs, hidden, hidden, hidden
    return nn.Sequential(*(m for a, b in pairwise(sizes) for m in (Conv(a, b, 1), nn.GELU())))


class LUMnet(nn.Module):
    """Estimates the logarithm of the ambient light, which `log_illumination` makes into L."""

    def __init__(self, shape: IlluminationShape) -> None:
        super().__init__()
        self.stem = Conv(3, shape.width)
        self.summary = nn.Sequential(_perceptron(STATISTICS, 96), Conv(96, shape.width, 1))
        self.transformer = Transformer(shape.blocks, shape.width, 0, shape.expansion, True)
        self.head = zeroed(Conv(shape.width, 1, 1))

    def forward(
        self, image: Tensor, summary: Tensor, frozen: list[Tensor] | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        # Zero padding would read as a mid-grey frame around a dark picture.
        padded = F.pad(_logarithmic(image), (1, 1, 1, 1), "replicate")
        x = self.stem(padded)[..., 1:-1, 1:-1] + self.summary(summary[..., None, None])
        x, attention = self.transformer(x, frozen=frozen)
        # Starting near the picture's mean brightness keeps training from collapsing.
        mean = 1.5 * (summary[:, 2 * len(QUANTILES)] - 1.3).view(-1, 1, 1, 1)
        return F.logsigmoid(self.head(x).float() + mean + 0.7), attention


class LCnet(nn.Module):
    """Pools the ambient light into the exponent that corrects it."""

    def __init__(self, shape: IlluminationShape) -> None:
        super().__init__()
        width = shape.correction_width
        self.features = chain(Conv, 1, width, width)
        self.perceptron = _perceptron(width + STATISTICS, 96)
        self.head = zeroed(Conv(96, 10, 1))

    def forward(self, log_ambient: Tensor, summary: Tensor) -> Correction:
        pooled = self.features(log_ambient / 1.5 + 1).mean((2, 3))
        hidden = self.perceptron(torch.cat([pooled, summary], 1)[..., None, None])
        amount, tint, shares = self.head(hidden).float().split([1, 3, 6], 1)
        fading, hue_hold, adaptation, clarity, toe, knee = (shares - 0.5).sigmoid().split(1, 1)
        # Clamped so that "leave it alone" is reached exactly; gradients pass through.
        lift = torch.tanh(amount + 1 - (amount.detach() + 1).clamp(max=0))
        tint = torch.tanh(tint - tint.mean(1, keepdim=True))
        saturation = 1 - 0.5 * lift * fading
        curve = 0.5 * adaptation, 0.8 * clarity, 0.5 * toe, 1 + 5 * knee
        return Correction(1 - lift, tint, saturation, hue_hold, *curve)


def ambient_lines(log_ambient: Tensor, base: BaseLayer, correction: Correction) -> Tensor:
    """N x 2 x h x w: the slope and offset of log ambient light against a pixel's log brightness."""
    following = correction.adaptation + correction.clarity
    slope = following * base.slope - correction.clarity
    return torch.cat([slope, following * base.offset + log_ambient], 1)


def log_level(image: Tensor, hue_hold: Tensor) -> Tensor:
    return torch.lerp(image, image.amax(1, keepdim=True), hue_hold).clamp(min=0).add(BLACK).log()


def rising_to_white(log_ambient: Tensor, log_pixel: Tensor, knee: Tensor) -> Tensor:
    """Log L: the ambient light in the shadows, rising with the pixel to 1 at white.

    So the reflectance stays within 1, lamps keep their shape, and edges get no halo.
    """
    ambient, pixel = ((log.clamp(max=0) * knee).exp() for log in (log_ambient, log_pixel))
    return torch.lerp(ambient, ambient.new_ones(()), pixel).log() / knee


def log_illumination(image: Tensor, lines: Tensor, floor: Tensor, correction: Correction) -> Tensor:
    log_pixel = log_level(image, correction.hue_hold)
    log_ambient = lines[:, 1:].addcmul(lines[:, :1], log_brightness(image, floor))
    log_ambient = (log_ambient + correction.tint).addcmul(log_pixel, correction.toe)
    return rising_to_white(log_ambient, log_pixel, correction.knee)


def relight(image: Tensor, log_light: Tensor, correction: Correction) -> Tensor:
    """R * L^alpha with R = image / L (eq. 11)."""
    lit = (log_light * (correction.exponent - 1)).exp() * image
    return torch.lerp(lit.mean(1, keepdim=True), lit, correction.saturation)
