"""What teaches LUMnet and LCnet to expose a photo."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lowlight_cli.models.base_layer import base_layer, log_brightness
from lowlight_cli.models.denet import DEnet
from lowlight_cli.models.illumination import relight
from lowlight_cli.training.darkening import Thumbnails
from lowlight_cli.training.exposure import ExposureTarget, exposure_target

EVENING_OUT = 0.35  # how far a dark photo's base layer is drawn towards one brightness
DETAIL_GAIN = 0.4
GREY_WORLD, FADING = 0.7, 0.15  # for the murkiest photos
SMOOTHNESS = 0.06
TRUE_BLACK, BLACK_LIFT = 5 / 255, 6 / 255  # beside lights, black may rise only this far


def _each(errors: Tensor) -> Tensor:
    return errors.abs().mean((1, 2, 3), keepdim=True)


def gradients(image: Tensor) -> Tensor:
    return torch.cat([image.diff(dim=2)[..., 1:], image.diff(dim=3)[..., 1:, :]], 1)


def _wanted(source: Tensor, target: ExposureTarget) -> Tensor:
    """`source` at the target's mean, more evenly lit, with black and white where they were."""
    slope, offset, floor = base_layer(source)
    brightness = log_brightness(source, floor)
    base = slope * brightness + offset
    evened = DETAIL_GAIN * (brightness - base) - EVENING_OUT * (base - base.mean((2, 3), True))
    gain = (target.local * evened).exp()
    hue_hold = 0.25 * (1 - target.murk) + 0.65 * target.lights
    shoulder = torch.lerp(source, source.amax(1, keepdim=True), hue_hold)
    exposed = source
    for _ in range(5):
        gain = gain * (target.mean.logit(1e-4) - _each(exposed).logit(1e-4)).exp()
        exposed = source * gain / (1 + (gain - 1) * shoulder)
    return torch.lerp(exposed, exposed.mean(1, keepdim=True), FADING * target.murk)


def _without_cast(shown: Tensor, target: ExposureTarget) -> Tensor:
    """Eq. 16's grey world, as far as the photo's darkness makes its colours suspect."""
    means = shown.mean((2, 3), keepdim=True) + 0.002
    return (shown * (means.mean(1, keepdim=True) / means) ** (GREY_WORLD * target.murk)).clamp(
        max=1
    )


def lighting_loss(model: DEnet, batch: Thumbnails) -> Tensor:
    """Eq. 15 and 16 against targets that follow the scene. A well-lit photo's target is itself."""
    target, lighting = exposure_target(batch.shown), model.lighting(batch.shown)
    shown, scene = (images[..., ::2, ::2].contiguous() for images in (batch.shown, batch.scene))
    result = relight(shown, lighting.light(shown), lighting.correction)

    # Where a photo was darkened and should come back to daylight, its scene shows how.
    known = batch.darkened & (target.need * target.daylight * (1 - target.lights) > 0.8)
    error = result - _wanted(torch.where(known, scene, _without_cast(shown, target)), target)
    exposure, consistency = _each(error), _each(gradients(error))
    on_target = (_each(result) - target.mean).abs()
    blown = _each((result - shown.clamp(min=0.95)).relu())
    black = (shown.mean(1, keepdim=True) < TRUE_BLACK).float()
    washed_out = _each((result - shown - BLACK_LIFT).relu() * black) / (_each(black) + 0.02)
    smoothness = _each(gradients(F.avg_pool2d(lighting.log_ambient, 4)))  # eq. 13
    loss = exposure + consistency + 0.5 * on_target + SMOOTHNESS * smoothness
    # The same error shows more in a picture that is to stay dark.
    loss = loss / (2 * target.mean.clamp(0.04, 0.5)).sqrt()
    return (loss + 15 * blown + 2.5 * target.lights * washed_out).mean()
