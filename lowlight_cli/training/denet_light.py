"""What teaches LUMnet and LCnet to expose a photo."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.models.base_layer import base_layer, log_brightness
from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.illumination import log_level, relight, rising_to_white
from lowlight_cli.training.darkening import Thumbnails
from lowlight_cli.training.exposure import TOE, ExposureTarget, exposure_target

EVENING_OUT = 0.35  # how far a dark photo's base layer is drawn towards one brightness
DETAIL_GAIN = 0.4
GREY_WORLD, FADING = 0.85, 0.15  # for the murkiest photos
WORLD_COLOUR = (1.04, 0.98, 0.98)  # not quite grey: dark frames lean to green, and scenes to warm
HARDEST_KNEE = 5.5
SMOOTHNESS = 0.06
TRUE_BLACK, BLACK_LIFT = 5 / 255, 6 / 255  # beside lights, black may rise only this far


def _each(errors: Tensor) -> Tensor:
    return errors.abs().mean((1, 2, 3), keepdim=True)


def gradients(image: Tensor) -> Tensor:
    return torch.cat([image.diff(dim=2)[..., 1:], image.diff(dim=3)[..., 1:, :]], 1)


def _wanted(source: Tensor, target: ExposureTarget, toe: Tensor) -> Tensor:
    """`source` at the target's mean, more evenly lit, with black and white where they were."""
    slope, offset, floor = base_layer(source)
    brightness = log_brightness(source, floor)
    base = slope * brightness + offset
    evened = EVENING_OUT * (1 - target.crushed) * base - DETAIL_GAIN * (brightness - base)
    log_pixel = log_level(source, 0.25 * (1 - target.crushed) + 0.65 * target.lights)
    log_ambient = target.local * evened + toe * log_pixel
    log_ambient = log_ambient - log_ambient.mean((1, 2, 3), keepdim=True)
    knee = 1 + (HARDEST_KNEE - 1) * target.headroom
    exposed = source
    for _ in range(6):
        log_ambient = log_ambient + 1.3 * (_each(exposed).add(1e-4) / target.mean).log()
        exposed = source / rising_to_white(log_ambient, log_pixel, knee).exp()
    return torch.lerp(exposed, exposed.mean(1, keepdim=True), FADING * target.murk)


def _without_cast(shown: Tensor, target: ExposureTarget) -> Tensor:
    """Eq. 16's grey world, as far as the photo's darkness makes its colours suspect."""
    means = shown.mean((2, 3), keepdim=True) + 0.002
    wanted = means.mean(1, keepdim=True) * shown.new_tensor(WORLD_COLOUR).view(3, 1, 1)
    return (shown * (wanted / means) ** (GREY_WORLD * target.murk)).clamp(max=1)


def lighting_loss(model: DEnet, batch: Thumbnails) -> Tensor:
    """Eq. 15 and 16 against targets that follow the scene. A well-lit photo's target is itself."""
    target = exposure_target(batch.shown, batch.noise)
    lighting = model.lighting(batch.shown, batch.noise)
    shown, scene = (images[..., ::2, ::2].contiguous() for images in (batch.shown, batch.scene))
    result = relight(shown, lighting.log_light(shown), lighting.correction)

    # Where a photo was crushed by darkening and should come back to daylight, its scene shows how.
    known = batch.darkened & (target.crushed * target.daylight > 0.8)
    source = torch.where(known, scene, _without_cast(shown, target))
    error = result - _wanted(source, target, TOE * target.crushed * ~known)
    exposure, consistency = _each(error), _each(gradients(error))
    on_target = (_each(result) - target.mean).abs()
    blown = _each((result - shown.clamp(min=0.96)).relu())
    black = (shown.mean(1, keepdim=True) < TRUE_BLACK).float()
    washed_out = _each((result - shown - BLACK_LIFT).relu() * black) / (_each(black) + 0.02)
    smoothness = _each(gradients(F.avg_pool2d(lighting.log_ambient, 4)))  # eq. 13
    loss = exposure + consistency + 0.5 * on_target + SMOOTHNESS * smoothness
    # The same error shows more in a picture that is to stay dark.
    loss = loss / (2 * target.mean.clamp(0.04, 0.5)).sqrt()
    return (loss + (15 - 10 * target.headroom) * blown + 2.5 * target.lights * washed_out).mean()
