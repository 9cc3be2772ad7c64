"""What teaches LUMnet and LCnet to expose a photo."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.illumination import illumination, relight
from lowlight_cli.training.darkening import Thumbnails
from lowlight_cli.training.exposure import ExposureTarget, exposure_target

FLATTENING = 0.45  # how far the patches of a very dark photo are drawn towards one brightness
SMOOTHNESS = 0.06
TRUE_BLACK, BLACK_LIFT = 5 / 255, 7 / 255  # beside lights, black may rise only this far


def _each(errors: Tensor) -> Tensor:
    return errors.abs().mean((1, 2, 3), keepdim=True)


def gradients(image: Tensor) -> Tensor:
    return torch.cat([image.diff(dim=2)[..., 1:], image.diff(dim=3)[..., 1:, :]], 1)


def _exposed_to(scene: Tensor, mean: Tensor) -> Tensor:
    """The scene through a soft curve that keeps black and white, and has this mean."""
    gain = torch.ones_like(mean)
    for _ in range(4):
        exposed = scene * gain / (1 + (gain - 1) * scene)
        gain = gain * (mean.logit(1e-4) - _each(exposed).logit(1e-4)).exp()
    return scene * gain / (1 + (gain - 1) * scene)


def _zero_reference_loss(shown: Tensor, result: Tensor, target: ExposureTarget) -> Tensor:
    """Eq. 15 and 16, with targets that follow the scene. A well-lit photo's is itself."""
    before, after = (F.avg_pool2d(image, 2) for image in (shown, result))
    grey_before, grey_after = before.mean(1, keepdim=True), after.mean(1, keepdim=True)
    mean = grey_before.mean((2, 3), keepdim=True).clamp(min=1e-4)
    lift = ((target.mean / mean).log() / 1.1).clamp(0, 1)
    power = 1 - FLATTENING * lift * (0.4 + 0.6 * target.daylight)
    wanted = grey_before * (grey_before + 0.3 * mean) ** (power - 1)
    white = torch.maximum(wanted.amax((2, 3), keepdim=True), _each(wanted) / target.mean)
    wanted = _exposed_to(wanted / (white + 1e-6), target.mean)
    wanted = torch.lerp(grey_before, wanted, (4 * lift).clamp(max=1))
    exposure = _each(F.avg_pool2d(grey_after - wanted, 4))
    consistency = _each(gradients(grey_after - wanted))
    gain = (wanted + 1e-3) / (grey_before + 1e-3)
    vividness = 1 - 0.25 * lift * target.daylight * (1 - target.lights)
    cast = (before.mean((2, 3), keepdim=True) + 0.002) / (mean + 0.002)
    balanced = before / cast**target.grey_world
    chroma = (balanced - balanced.mean(1, keepdim=True)) * gain * vividness
    colour = _each(after - grey_after - chroma)
    return exposure + consistency + colour


def lighting_loss(model: DEnet, batch: Thumbnails) -> Tensor:
    target = exposure_target(batch.shown)
    lighting = model.lighting(batch.shown)
    shown, scene = batch.shown[..., ::2, ::2].contiguous(), batch.scene[..., ::2, ::2]
    log_ambient = F.adaptive_avg_pool2d(lighting.log_ambient, shown.shape[2])
    light = illumination(shown, log_ambient, lighting.correction)
    result = relight(shown, light, lighting.correction)

    # Where a photo was darkened and should come back to daylight, its scene shows how.
    known = batch.darkened * target.need * target.daylight**2 * (1 - 0.7 * target.lights)
    error = result - _exposed_to(scene, target.mean)
    loss = known * (_each(error) + _each(gradients(error)))
    loss = loss + (1 - known) * _zero_reference_loss(shown, result, target)
    on_target = (result.mean((1, 2, 3), keepdim=True) - target.mean).abs()
    blown = _each((result - shown.clamp(min=0.95)).relu())
    black = shown.mean(1, keepdim=True) < TRUE_BLACK
    washed_out = _each((result - shown - BLACK_LIFT).relu() * black) / (_each(black.float()) + 0.02)
    loss = loss + 0.3 * on_target + 10 * blown + 2 * target.lights * washed_out
    smoothness = _each(gradients(F.avg_pool2d(log_ambient, 4)))  # eq. 13
    return (loss + SMOOTHNESS * smoothness).mean()
