"""DEnet's objective as published (eq. 12-17), which trains all four parts at once."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.illumination import relight
from lowlight_cli.models.noise_estimate import noise_floor
from lowlight_cli.training.denet_light import gradients
from lowlight_cli.training.denet_noise import random_gamma
from lowlight_cli.training.neighbours import Neighbours

REGULARISER, CONSISTENCY, COLOUR = 0.5, 0.1, 0.5
EXPOSURE, EXPOSURE_PATCH, CONSISTENCY_PATCH = 0.5, 48, 4


class Decomposition(NamedTuple):
    reflectance: Tensor
    light: Tensor
    enhanced: Tensor


def decompose(model: DEnet, image: Tensor) -> Decomposition:
    """Eq. 11."""
    clean = image - model.find_noise(image)
    lighting = model.lighting(image, torch.stack([noise_floor(one[None]) for one in image]))
    log_light = lighting.log_light(clean)
    light = log_light.exp()
    return Decomposition(clean / light, light, relight(clean, log_light, lighting.correction))


def paper_loss(model: DEnet, photos: Tensor, rng: Generator) -> Tensor:
    neighbours = Neighbours(photos, rng)
    first, second = neighbours(photos)
    reflectance, light, enhanced = decompose(model, first)
    gap = reflectance - decompose(model, random_gamma(second, rng)).reflectance
    with torch.no_grad():
        whole_first, whole_second = neighbours(decompose(model, photos).reflectance)
    agreement = gap.square().mean()  # eq. 12
    regulariser = (gap - whole_first + whole_second).square().mean()  # eq. 14
    retinex = (  # eq. 13
        F.mse_loss(reflectance * light, first)
        + F.mse_loss(light, first.amax(1, keepdim=True).expand_as(light))
        + F.mse_loss(reflectance, first / light.detach())
        + gradients(light).abs().mean()
    )
    before, after = (
        gradients(F.avg_pool2d(image.mean(1, keepdim=True), CONSISTENCY_PATCH)).abs()
        for image in (first, enhanced)
    )
    consistency = F.l1_loss(after, before)  # eq. 15
    patches = F.avg_pool2d(enhanced.mean(1, keepdim=True), EXPOSURE_PATCH, ceil_mode=True)
    channels = enhanced.mean((2, 3))
    colour = (channels - channels.roll(1, 1)).square().sum(1).mean()
    enhancement = (patches - EXPOSURE).abs().mean() + COLOUR * colour  # eq. 16
    return (  # eq. 17
        agreement + REGULARISER * regulariser + retinex + CONSISTENCY * consistency + enhancement
    )
