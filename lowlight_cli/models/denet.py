"""DEnet: a picture is (reflectance + noise) * illumination, and comes out as R * L^alpha."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.methods import ENHANCER
from lowlight_cli.models.base_layer import GRID, BaseLayer, base_layer, log_brightness
from lowlight_cli.models.contract import Look, Model, Overview, restrain_
from lowlight_cli.models.illumination import (
    Correction,
    IlluminationShape,
    LCnet,
    LUMnet,
    ambient_lines,
    log_illumination,
    log_level,
    relight,
    statistics,
)
from lowlight_cli.models.mosaic import best_turns, turned
from lowlight_cli.models.noise_estimate import largest_noise, noise_floor
from lowlight_cli.models.reflectance import BLOCK, ReflectanceShape, REFnet
from lowlight_cli.models.unet import UNetShape

FAINT = 0.02  # variation, as a share of the mean brightness


@dataclass(frozen=True)
class DEnetConfig:
    reflectance: ReflectanceShape
    illumination: IlluminationShape
    method: str = ENHANCER


CONFIGS = {
    "paper": DEnetConfig(
        ReflectanceShape(UNetShape(1, (64,), (0,)), 1, 2, 2.66, True, 64),
        IlluminationShape(0, 48, 2, 2.66, 32),
    ),
    "compact": DEnetConfig(
        ReflectanceShape(UNetShape(2, (32, 64, 96), (1, 1, 1)), 4, 1, 1.0, False, 16),
        IlluminationShape(16, 24, 2, 2.0, 16),
    ),
}


class Lighting(NamedTuple):
    log_ambient: Tensor  # LUMnet's answer, N x 1 x GRID x GRID
    anchor: Tensor  # added to it, so that following the picture leaves the mean alone
    base: BaseLayer
    correction: Correction
    summary: Tensor
    attention: list[Tensor]

    @property
    def lines(self) -> Tensor:
        return ambient_lines(self.log_ambient + self.anchor, self.base, self.correction)

    def log_light(self, image: Tensor) -> Tensor:
        """Of a picture that is seen whole."""
        lines = F.interpolate(self.lines, image.shape[2:], mode="bilinear")
        return log_illumination(image, lines, self.base.floor, self.correction)


class Context(NamedTuple):
    look: Look
    size: tuple[int, int]
    attention: list[Tensor]
    lighting: Lighting
    gain: float
    noise_limit: float
    turns: int


class DEnet(Model):
    config: DEnetConfig
    layer_names = ("reflectance", "illumination", "noise")
    sees_mosaic = True

    def __init__(self, config: DEnetConfig) -> None:
        super().__init__()
        self.config = config
        self.refnet = REFnet(config.reflectance)
        self.lumnet, self.lcnet = LUMnet(config.illumination), LCnet(config.illumination)
        self.multiple, self.halo = max(config.reflectance.unet.multiple, BLOCK), 24
        self.tile = 256 * config.reflectance.unet.cell

    def find_noise(self, image: Tensor) -> Tensor:
        """In a picture that is seen whole."""
        return self.refnet(image)

    def lighting(self, thumbnail: Tensor, noise: Tensor) -> Lighting:
        """`noise` is each picture's `noise_floor`, which its thumbnail has averaged away."""
        grid, summary = self.config.illumination.grid, statistics(thumbnail, noise)
        seen = F.adaptive_avg_pool2d(thumbnail, grid) if grid else thumbnail
        log_ambient, attention = self.lumnet(seen, summary)
        correction = self.lcnet(log_ambient, summary)
        # A flat frame shows no uneven light, and a grey one no cast.
        mean = thumbnail.mean((1, 2, 3), keepdim=True)
        uneven, coloured = (
            (spread.abs().mean((1, 2, 3), keepdim=True) / (FAINT * mean + 1e-6)).clamp(max=1)
            for spread in (thumbnail - thumbnail.mean(axes, True) for axes in ((2, 3), 1))
        )
        log_ambient = torch.lerp(log_ambient.mean((2, 3), keepdim=True), log_ambient, uneven)
        correction = correction._replace(tint=coloured * correction.tint)
        # Stretched bilinearly, the coarse grid itself would leave creases in a sky.
        log_ambient = F.interpolate(log_ambient, GRID, mode="bicubic")
        base = base_layer(thumbnail)
        anchor = -correction.adaptation * log_brightness(mean, base.floor)
        anchor = anchor - correction.toe * log_level(mean, correction.hue_hold)
        return Lighting(log_ambient, anchor, base, correction, summary, attention)

    def exposure(self, overview: Overview) -> tuple[float, ...]:
        """The lighting as numbers to average over frames, after a log gain of 0."""
        lighting = self._surveyed_lighting(overview)
        level = lighting.log_ambient.mean((2, 3), keepdim=True) + lighting.anchor
        numbers = torch.cat([level, lighting.base.floor.log(), *lighting.correction], 1)
        return (0.0, *numbers.flatten().tolist())

    def _surveyed_lighting(self, overview: Overview) -> Lighting:
        # It runs once and sets every pixel's brightness, so it gets full precision.
        with torch.autocast(overview.thumbnail.device.type, enabled=False):
            return self.lighting(overview.thumbnail, noise_floor(overview.patches))

    def survey(self, overview: Overview, look: Look) -> Context:
        turns = best_turns(self.find_noise, overview.patches) if look.denoise else 0
        encoding = self.refnet.encode(turned(overview.patches, turns))
        attention = [a.mean(0, keepdim=True) for a in encoding.attention]
        lighting, log_gain = self._surveyed_lighting(overview), 0.0
        if look.exposure is not None:
            log_gain = look.exposure[0]
            lighting = _held(lighting, overview.thumbnail, look.exposure)
        share, correction = min(look.brighten, 1), lighting.correction
        correction = correction._replace(
            exponent=1 + share * (correction.exponent - 1),
            saturation=1 + share * (correction.saturation - 1),
        )
        # Past 1, a lower exponent would fold highlights over, so take the scene to be darker.
        anchor = lighting.anchor - (look.brighten - share)
        lighting = lighting._replace(anchor=anchor, correction=correction)
        gain, limit = math.exp(share * log_gain), largest_noise(overview.patches)
        return Context(look, overview.size, attention, lighting, gain, limit, turns)

    def forward(
        self, tiles: Tensor, context: Context, origins: list[tuple[int, int]]
    ) -> dict[str, Tensor]:
        look, lighting = context.look, context.lighting
        if look.denoise:
            noise = self.refnet(turned(tiles, context.turns), context.attention)
            noise = restrain_(turned(noise, -context.turns), tiles, context.noise_limit)
        else:
            noise = torch.zeros_like(tiles)
        clean = tiles.sub(noise, alpha=look.denoise)
        if not look.brighten and not look.layers:
            return {"image": clean}
        if context.gain != 1:
            clean *= context.gain
        log_light = log_illumination(
            clean, self._lines(tiles, context, origins), lighting.base.floor, lighting.correction
        )
        result = {"image": relight(clean, log_light, lighting.correction)}
        if look.layers:
            light = log_light.exp()
            result["reflectance"], result["illumination"] = clean / light, light
            result["noise"] = 0.5 + look.denoise * noise / light
        return result

    def _lines(self, tiles: Tensor, context: Context, origins: list[tuple[int, int]]) -> Tensor:
        lighting, where = context.lighting, (context.size, origins, tiles.shape[2:])
        if self.config.illumination.grid or context.look.exposure is not None:
            return _stretched(lighting.lines, *where)
        log_ambient, _ = self.lumnet(tiles, lighting.summary, lighting.attention)
        slope, offset = (_stretched(grid, *where) for grid in lighting.base[:2])
        base = BaseLayer(slope, offset, lighting.base.floor)
        return ambient_lines(log_ambient + lighting.anchor, base, lighting.correction)


def _held(lighting: Lighting, thumbnail: Tensor, exposure: tuple[float, ...]) -> Lighting:
    """Only the base layer still follows the frame, and that is local: nothing else can flicker."""
    numbers = thumbnail.new_tensor(exposure).view(1, -1, 1, 1)
    sizes = [1, 1, 1, *(part.shape[1] for part in lighting.correction)]
    log_gain, level, log_floor, *parts = numbers.split(sizes, 1)
    return lighting._replace(
        log_ambient=torch.zeros_like(lighting.log_ambient),
        anchor=level,
        base=base_layer(thumbnail * log_gain.exp(), log_floor.exp()),
        correction=Correction(*parts),
    )


def _stretched(
    grid: Tensor, size: tuple[int, int], origins: list[tuple[int, int]], tile: torch.Size
) -> Tensor:
    """Each tile's part of `grid` when that is stretched bilinearly over a picture of `size`."""
    weights = []
    for axis, cells in enumerate(grid.shape[2:]):
        starts = grid.new_tensor([origin[axis] for origin in origins])
        pixels = starts[:, None] + torch.arange(tile[axis], device=grid.device) + 0.5
        position = (pixels * (cells / size[axis]) - 0.5).clamp(0, cells - 1)
        distance = position[..., None] - torch.arange(cells, device=grid.device)
        weights.append((1 - distance.abs()).clamp(min=0))
    with torch.autocast(grid.device.type, enabled=False):
        return weights[0][:, None] @ grid @ weights[1][:, None].mT
