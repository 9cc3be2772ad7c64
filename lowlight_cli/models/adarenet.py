"""The three denoising networks: a U-Net, its equivariant twin, and AdaReNet, which fuses them."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lowlight_cli.models.contract import pack, unpack
from lowlight_cli.models.convolution import Conv, zeroed
from lowlight_cli.models.unet import UNet, UNetShape, chain

# Layers see the picture centred and this many times larger, and answer on the same scale.
CONTRAST = 4.0


@dataclass(frozen=True)
class NetworkShape:
    unet: UNetShape
    plain_branch: UNetShape  # beside the equivariant one, in AdaReNet
    rotations: int
    mask_widths: tuple[int, ...]
    correction_width: int


NOISE2NOISE_UNET = UNetShape(1, (48,) * 6, (1,) * 6, 96, (64, 32))
SHAPES = {
    "paper": NetworkShape(NOISE2NOISE_UNET, NOISE2NOISE_UNET, 4, (32, 64), 32),
    # For equal work the equivariant branch learns much faster, so it gets most of the width.
    "compact": NetworkShape(
        UNetShape(2, (48, 64, 128), (1, 1, 2)), UNetShape(2, (16, 32, 48), (1, 1, 1)), 4, (16,), 16
    ),
}


class Estimate(NamedTuple):
    noise: Tensor
    branch_noise: list[Tensor]  # AdaReNet's two branches, while training
    mask: Tensor | None  # AdaReNet's weight on the plain branch, packed


class AdaReNet(nn.Module):
    """Estimates a picture's noise with a plain U-Net, an equivariant one, or both (adaptive)."""

    def __init__(self, network: str, shape: NetworkShape) -> None:
        super().__init__()
        self.cell = cell = shape.unet.cell
        self.branches = nn.ModuleDict()
        if network != "equivariant":
            self.branches["plain"] = UNet(shape.unet if network == "plain" else shape.plain_branch)
        if network != "plain":
            self.branches["equivariant"] = UNet(shape.unet, shape.rotations)
        if network == "adaptive":
            pixels, hidden = 3 * cell**2, shape.correction_width
            self.mask = nn.Sequential(
                chain(Conv, pixels, *shape.mask_widths), Conv(shape.mask_widths[-1], cell**2)
            )
            # The authors' block ends in a ReLU, which could only ever brighten.
            self.correction = nn.Sequential(
                chain(Conv, pixels, hidden), zeroed(Conv(hidden, pixels))
            )

    def forward(self, image: Tensor) -> Estimate:
        packed = pack(image - 0.5, self.cell).mul_(CONTRAST)
        noises = [branch(packed) for branch in self.branches.values()]
        if len(noises) == 1:
            return Estimate(self._as_image(noises[0]), [], None)
        mask = self.mask(packed).sigmoid()
        fused = torch.lerp(noises[1], noises[0], torch.cat([mask] * 3, 1))
        fused = fused + self.correction(packed - fused)
        branch_noise = [self._as_image(noise) for noise in noises] if self.training else []
        return Estimate(self._as_image(fused), branch_noise, mask)

    def _as_image(self, packed: Tensor) -> Tensor:
        return unpack(packed / CONTRAST, self.cell)
