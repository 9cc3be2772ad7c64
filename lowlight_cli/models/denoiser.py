"""A denoising network as a model that the runner can tile."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.methods import objective_and_network
from lowlight_cli.models.adarenet import AdaReNet, Estimate, NetworkShape
from lowlight_cli.models.contract import Look, Model, Overview, restrain_, unpack
from lowlight_cli.models.mosaic import best_turns, turned
from lowlight_cli.models.noise_estimate import NoiseEstimate, estimate_noise, largest_noise

# How far past the measured variance a residual is still taken to be all noise.
# The fewer independent samples a window holds, the further they stray.
COLOUR_MARGIN, GREY_MARGIN, CORRELATED_MARGIN = 1.2, 1.8, 2.5
COLOUR_WINDOW = 9


@dataclass(frozen=True)
class DenoiserConfig:
    method: str
    shape: NetworkShape

    def with_depths(self, depths: tuple[int, ...]) -> DenoiserConfig:
        unet = replace(self.shape.unet, depths=depths)
        return replace(self, shape=replace(self.shape, unet=unet))


class Context(NamedTuple):
    look: Look
    noise: NoiseEstimate | None  # measured only for a network with a blind spot
    limit: float
    turns: int


class DenoiserModel(Model):
    config: DenoiserConfig

    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        self.config = config
        objective, network = objective_and_network(config.method)
        self.network = AdaReNet(network, config.shape)
        self.blind_spot = objective == "n2v"
        # The others give the same result whichever way a camera's mosaic lies.
        self.sees_mosaic = network != "equivariant" and not self.blind_spot
        self.layer_names = ("noise", "mask") if network == "adaptive" else ("noise",)
        unet, spacing = config.shape.unet, 2 if self.blind_spot else 1
        self.multiple = max(unet.multiple, 8) * spacing
        self.halo = 3 * self.multiple
        self.tile = 512

    def find_noise(self, image: Tensor) -> Tensor:
        """In a picture that is seen whole."""
        estimate: Estimate = self.network(image)
        return estimate.noise

    def survey(self, overview: Overview, look: Look) -> Context:
        measured = estimate_noise(overview.patches) if self.blind_spot else None
        turns = best_turns(self.find_noise, overview.patches) if self.sees_mosaic else 0
        return Context(look, measured, largest_noise(overview.patches), turns)

    def forward(
        self, tiles: Tensor, context: Context, origins: list[tuple[int, int]]
    ) -> dict[str, Tensor]:
        look, measured, limit, turns = context
        spaced = measured is not None and measured.correlated
        estimate: Estimate = self.network(_split(tiles) if spaced else turned(tiles, turns))
        noise = turned(estimate.noise, -turns)
        if spaced:
            noise = tiles - _knitted(_merge(_split(tiles) - noise))
        if measured is not None:
            noise = noise * _noise_share(noise, tiles - noise, measured)
        noise = restrain_(noise, tiles, limit)
        result = {"image": tiles.sub(noise, alpha=look.denoise)}
        if look.layers:
            result["noise"] = 0.5 + look.denoise * noise
            if estimate.mask is not None:
                mask = turned(unpack(estimate.mask, self.network.cell), -turns)
                result["mask"] = (_merge(mask) if spaced else mask).expand_as(tiles)
        return result


def _split(images: Tensor) -> Tensor:
    """Every other pixel, as four times the batch: Noise2Void's view of correlated noise."""
    return torch.cat([images[..., i // 2 :: 2, i % 2 :: 2] for i in range(4)])


def _merge(parts: Tensor) -> Tensor:
    return unpack(torch.stack(parts.chunk(4), 2).flatten(1, 2), 2)


def _knitted(merged: Tensor) -> Tensor:
    """Without the checkerboard of four sub-images that disagree, or the blotches they share."""
    grey = merged.mean(1, keepdim=True)
    colour = _box(_pad(merged - grey, COLOUR_WINDOW // 2), COLOUR_WINDOW)
    return _box(_box(_pad(grey, 1), 2), 2) + colour


def _pad(images: Tensor, by: int) -> Tensor:
    return F.pad(images, (by,) * 4, "reflect")


def _box(images: Tensor, side: int) -> Tensor:
    """The mean of each whole window. Shifted sums are several times faster than pooling."""
    for axis in (2, 3):
        length = images.shape[axis] - side + 1
        first, *others = (images.narrow(axis, start, length) for start in range(side))
        images = sum(others, first)
    return images / side**2


def _noise_share(residual: Tensor, predicted: Tensor, measured: NoiseEstimate) -> Tensor:
    """A blind spot also loses detail. Where the residual outweighs the noise, give that back."""
    white = (
        COLOUR_MARGIN + (GREY_MARGIN - COLOUR_MARGIN) * max(measured.channel_correlation, 0) ** 4
    )
    margin = CORRELATED_MARGIN if measured.correlated else white
    expected = margin * measured.variance_at(predicted.mean(1, keepdim=True))
    found = _box(_pad(residual.square().mean(1, keepdim=True), 2), 5)
    return (expected / (found + 1e-12)).clamp(max=1)
