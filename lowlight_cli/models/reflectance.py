"""DEnet's FIcoder and REFnet: what in a picture is noise."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lowlight_cli.models.attention import Transformer
from lowlight_cli.models.contract import pack, unpack
from lowlight_cli.models.convolution import Conv
from lowlight_cli.models.dct import dct_bands
from lowlight_cli.models.unet import UNet, UNetShape

PRIORS = ("illumination", "low", "high")
CONTRAST = 4.0
BLOCK = 8


@dataclass(frozen=True)
class ReflectanceShape:
    unet: UNetShape  # the transformer sits at its coarsest level
    rotations: int
    blocks: int
    expansion: float
    depthwise: bool
    prior_width: int
    priors: tuple[str, ...] = PRIORS


def brightness_scale(image: Tensor) -> Tensor:
    """A smooth map that REFnet divides by, so that deep shadows count as much as highlights.

    The power below 1 leaves a trace of the true brightness, on which the noise depends.
    """
    blocks = F.avg_pool2d(image.mean(1, keepdim=True), BLOCK, ceil_mode=True)
    smooth = F.avg_pool2d(blocks, 3, 1, 1, count_include_pad=False)
    scale = (smooth.clamp(min=0) + 0.015) ** 0.75
    return F.interpolate(scale, image.shape[2:], mode="bilinear")


class FIcoder(nn.Module):
    """Encodes the picture, its channel mean and its four DCT bands into the prior P."""

    def __init__(self, shape: ReflectanceShape) -> None:
        super().__init__()
        width = shape.prior_width
        self.kept = [1.0] * 3 + [
            float(name in shape.priors)
            for name, channels in zip(PRIORS, (1, 6, 6), strict=True)
            for _ in range(channels)
        ]
        self.mix = Conv(16, width, 1)
        # Rectified before pooling, a band becomes its local energy.
        self.pool = nn.AvgPool2d(shape.unet.multiple)
        self.spread = nn.Conv2d(width, width, 5, padding=2, groups=4)

    def forward(self, image: Tensor) -> Tensor:
        priors = torch.cat([image, image.mean(1, keepdim=True), dct_bands(image)], 1)
        priors = pack(priors * priors.new_tensor(self.kept).view(-1, 1, 1), 1)
        return self.spread(self.pool(self.mix(priors).relu_()))


class Encoding(NamedTuple):
    scale: Tensor
    features: list[Tensor]
    attention: list[Tensor]  # the prior reaches the result only through these matrices


class REFnet(nn.Module):
    """Finds the noise N of eq. 2; the reflectance is what is left, over the illumination."""

    def __init__(self, shape: ReflectanceShape) -> None:
        super().__init__()
        self.cell = shape.unet.cell
        self.ficoder = FIcoder(shape)
        self.unet = UNet(shape.unet, shape.rotations)
        self.transformer = Transformer(
            shape.blocks, shape.unet.widths[-1], shape.prior_width, shape.expansion, shape.depthwise
        )

    def encode(self, image: Tensor, frozen: list[Tensor] | None = None) -> Encoding:
        scale = brightness_scale(image).div_(CONTRAST)
        levelled = (image / scale).sub_(0.6 * CONTRAST)
        features = self.unet.encode(pack(levelled, self.cell))
        prior = None if frozen else self.ficoder(levelled)
        features[-1], attention = self.transformer(features[-1], prior, frozen)
        return Encoding(scale, features, attention)

    def forward(self, image: Tensor, frozen: list[Tensor] | None = None) -> Tensor:
        scale, features, _ = self.encode(image, frozen)
        return unpack(self.unet.decode(features), self.cell) * scale
