"""Noise as sensors make it, laid on a clean scene. Arrays are H x W x 3 float32, 0 to 1."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from lowlight_cli.training.demosaic import directional_demosaic, linear_demosaic


@dataclass(frozen=True)
class Exposure:
    scene: np.ndarray
    noisy: np.ndarray  # as a file would hold it: clipped, rounded, perhaps compressed
    # Clipping and the tone curve bias the noise in `noisy`, and a target with that bias would
    # teach it. These are two zero-mean draws: that of `noisy` itself, and an independent one.
    noise: np.ndarray
    other_noise: np.ndarray
    correlated: bool = False  # between neighbouring pixels
    channels_independent: bool = False


Sensor = Callable[[np.ndarray, Generator], Exposure]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def to_linear(image: np.ndarray) -> np.ndarray:
    return np.where(image < 0.04045, image / 12.92, ((image + 0.055) / 1.055) ** 2.4)


def to_display(linear: np.ndarray, contrast: float = 0.0) -> np.ndarray:
    """The sRGB curve, bent towards a camera's S-curve by `contrast`."""
    linear = linear.clip(0, 1)
    shown = np.minimum(linear * 12.92, 1.055 * np.maximum(linear, 0.0031) ** (1 / 2.4) - 0.055)
    return shown + contrast * shown * (1 - shown) * (2 * shown - 1)


def to_grey(image: np.ndarray) -> np.ndarray:
    return cv2.transform(image, np.full((3, 3), 1 / 3, np.float32))


def stored(image: np.ndarray) -> np.ndarray:
    return np.rint(image.clip(0, 1) * 255) / 255


def compressed(image: np.ndarray, rng: Generator, lowest_quality: int = 80) -> np.ndarray:
    sampling = rng.choice([0x111111, 0x211111, 0x221111])  # 4:4:4, 4:2:2, 4:2:0
    options = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(lowest_quality, 100))]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, int(sampling)]
    data = cv2.imencode(".jpg", np.rint(image[..., ::-1] * 255).astype(np.uint8), options)[1]
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB), np.float32) / 255


def _white(rng: Generator, scene: np.ndarray, grey: bool = False) -> np.ndarray:
    draw = rng.standard_normal((*scene.shape[:2], 1 if grey else 3), np.float32)
    return draw.repeat(3, 2) if grey else draw


def _blurred(noise: np.ndarray, across: float, down: float) -> np.ndarray:
    """Correlated with its neighbours, at the same variance."""
    kernels = [cv2.getGaussianKernel(2 * int(2.5 * s) + 3, s, cv2.CV_32F) for s in (across, down)]
    across_taps, down_taps = (k / np.linalg.norm(k) for k in kernels)
    return cv2.sepFilter2D(noise, -1, across_taps, down_taps)


def _additive(
    scene: np.ndarray, draw: Callable[[], np.ndarray], correlated: bool, independent: bool
) -> Exposure:
    noise = draw()
    return Exposure(scene, stored(scene + noise), noise, draw(), correlated, independent)


def gaussian(scene: np.ndarray, rng: Generator, sigmas: tuple[float, float] = (3, 55)) -> Exposure:
    grey = rng.random() < 0.12
    scene = to_grey(scene) if grey else scene
    sigma = rng.uniform(*sigmas) / 255
    return _additive(scene, lambda: sigma * _white(rng, scene, grey), False, not grey)


def strong_gaussian(scene: np.ndarray, rng: Generator) -> Exposure:
    """Reaches well past 50, since a network does worst at the edge of what it has seen."""
    return gaussian(scene, rng, (18, 62))


def heavy_gaussian(scene: np.ndarray, rng: Generator) -> Exposure:
    """The levels at which the network has most to guess, and so learns slowest."""
    return gaussian(scene, rng, (42, 58))


def faint(scene: np.ndarray, rng: Generator) -> Exposure:
    """Next to no noise, so that good photos are left as they are."""
    return gaussian(scene, rng, (0, 1))


def poisson(scene: np.ndarray, rng: Generator) -> Exposure:
    """Photon counting, mostly as in a microscope: grey, dark, and sometimes smeared by readout."""
    grey = rng.random() < 0.8
    if grey:
        scene = to_grey(scene)
        scene = (scene / max(scene.max(), 0.2)) ** rng.uniform(1, 3) * log_uniform(rng, 0.12, 1)
        scene = np.minimum(scene + rng.uniform(0, 0.06), 1)
    signal = scene[..., :1] if grey else scene
    photons, read = log_uniform(rng, 8, 400), log_uniform(rng, 0.002, 0.03)
    correlated = rng.random() < 0.4
    across = rng.uniform(0.35, 0.9)
    down = across if rng.random() < 0.6 else 0.1

    def draw() -> np.ndarray:
        shot = (rng.poisson(signal * photons) / photons - signal).astype(np.float32)
        noise = shot + read * _white(rng, scene, grey)
        return 0.8 * _blurred(noise, across, down) if correlated else noise

    return _additive(scene, draw, correlated, not grey)


def salt_and_pepper(scene: np.ndarray, rng: Generator) -> Exposure:
    share, grey = log_uniform(rng, 0.005, 0.15), rng.random() < 0.3
    scene = to_grey(scene) if grey else scene
    independent = not grey and rng.random() < 0.5

    def draw() -> np.ndarray:
        dice = rng.random((*scene.shape[:2], 3 if independent else 1), np.float32)
        return np.where(dice < share, (dice < share / 2).astype(np.float32), scene)

    noisy, mean = draw(), scene + share * (0.5 - scene)
    return Exposure(scene, stored(noisy), noisy - mean, draw() - mean, False, independent)


def raw_camera(
    scene: np.ndarray, rng: Generator, directional: bool = False, balance_first: bool = False
) -> Exposure:
    """A sensor with no noise reduction: shot and read noise, demosaic, colour, tone curve."""
    linear = np.minimum(to_linear(scene) * log_uniform(rng, 0.1, 1.5), 1)
    mixing = -rng.uniform(0.1, 1.1) * rng.uniform(
        [[0, 0.3, -0.1], [0.1, 0, 0.05], [-0.1, 0.35, 0]],
        [[0, 0.9, 0.25], [0.35, 0, 0.3], [0.1, 0.9, 0]],
    )
    mixing += np.diag(1 - mixing.sum(1))
    balance = np.array([rng.uniform(1.2, 2.4), 1, rng.uniform(1.3, 2.6)])
    develop = (mixing * balance).astype(np.float32)
    raw = cv2.transform(linear, np.linalg.inv(develop)).clip(0, 1)
    mosaic = raw[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = raw[::2, ::2, 0], raw[1::2, 1::2, 2]
    shot = 1.5e-4 * 200 ** rng.beta(1.5, 1)
    read = (shot * log_uniform(rng, 0.15, 1.8)) ** 2
    variance = (shot * mosaic + read)[..., None]
    draws = _white(rng, scene)[..., :2] * np.sqrt(variance)
    if rng.random() < 0.25:
        # Cut off at the black level, noise leans to one side, as a gamma distribution does.
        mean = mosaic[..., None] + math.sqrt(read) / 3
        draws = (rng.gamma(mean**2 / variance, variance / mean, draws.shape) - mean).astype("f4")
    if balance_first:
        draws[::2, ::2] *= balance[0]
        draws[1::2, 1::2] *= balance[2]
    if directional:
        grain = directional_demosaic(draws, int(rng.choice([1, 3, 5])))
    else:
        grain = linear_demosaic(draws, 1.0 if rng.random() < 0.75 else rng.random())
    first, second = grain @ (mixing.astype(np.float32) if balance_first else develop).T
    contrast = rng.uniform(0, 1) ** 2.5
    noisy = stored(to_display(linear + first, contrast))
    spread = np.sqrt(cv2.transform(shot * raw + read, develop**2)) * 0.7
    slope = (to_display(linear + spread, contrast) - to_display(linear - spread, contrast)) / (
        2 * spread
    )
    noisy = compressed(noisy, rng) if rng.random() < 0.15 else noisy
    return Exposure(to_display(linear, contrast), noisy, first * slope, second * slope, True)


def directional_camera(scene: np.ndarray, rng: Generator) -> Exposure:
    return raw_camera(scene, rng, directional=True)


def balanced_camera(scene: np.ndarray, rng: Generator) -> Exposure:
    """White balance before the demosaic, as in most cameras, which spreads red and blue noise."""
    return raw_camera(scene, rng, directional=rng.random() < 0.3, balance_first=True)


def processed_camera(scene: np.ndarray, rng: Generator, level: float | None = None) -> Exposure:
    """What in-camera processing leaves: soft grain, wide colour blotches and JPEG."""
    level = log_uniform(rng, 1.5, 8) / 255 if level is None else level
    brightness = cv2.blur(to_grey(scene), (3, 3))
    shadows = rng.uniform(0, 0.8)
    spread = level * (1 + shadows * (1 - 2 * brightness))
    grain_size, blotch_size = rng.uniform(0.3, 1.0), log_uniform(rng, 1, 5)
    grain_colour, blotches = rng.uniform(0, 0.7), rng.uniform(0.2, 1)
    tint = rng.uniform([0.8, 0.4, 0.8], [1.3, 0.8, 1.3]).astype(np.float32)
    grain_mix = (np.diag(tint) * grain_colour + 0.5).astype(np.float32)

    def draw() -> np.ndarray:
        grain = cv2.transform(_blurred(_white(rng, scene), grain_size, grain_size), grain_mix)
        blotch = _blurred(_white(rng, scene), blotch_size, blotch_size) * (tint * blotches)
        return spread * (grain + blotch) * 0.85

    noise = draw()
    noisy = stored(scene + noise)
    noisy = compressed(noisy, rng) if rng.random() < 0.7 else noisy
    return Exposure(scene, noisy, noise, draw(), True)


def underexposed(scene: np.ndarray, rng: Generator) -> Exposure:
    """A processed photo several stops too dark, where even rounding to 8 bits is noise."""
    peak = log_uniform(rng, 0.035, 0.4)
    scene = scene ** rng.uniform(1, 1.5) * peak
    if rng.random() < 0.4:
        return processed_camera(scene, rng, log_uniform(rng, 0.2, 1.5) * (peak / 0.1) ** 0.3 / 255)
    # Scaled down without averaging, such a photo has white noise with heavy tails.
    level = log_uniform(rng, 0.4, 3) / 255 * (np.minimum(scene * 25, 1) * 0.6 + 0.4)
    mixing = (np.diag(rng.uniform([1, 0.6, 0.8], [1.6, 1, 1.3])) + rng.uniform(0, 0.3)) * 0.9
    tails = rng.uniform(0, 0.45)

    def draw() -> np.ndarray:
        outliers = np.exp(tails * _white(rng, scene, grey=True) - tails**2)
        return level * outliers * cv2.transform(_white(rng, scene), mixing)

    return _additive(scene, draw, False, False)


def dark_jpeg(scene: np.ndarray, rng: Generator) -> Exposure:
    """Too dark and then compressed: blocks and colour patches that brightening would reveal."""
    scene = scene ** rng.uniform(1, 1.5) * log_uniform(rng, 0.05, 0.6)
    exposure = gaussian(scene, rng, (0, 1.2))
    return replace(exposure, noisy=compressed(exposure.noisy, rng, 70), correlated=True)


SENSORS: dict[str, Sensor] = {
    sensor.__name__: sensor
    for sensor in (
        gaussian,
        strong_gaussian,
        heavy_gaussian,
        faint,
        poisson,
        salt_and_pepper,
        raw_camera,
        directional_camera,
        balanced_camera,
        processed_camera,
        underexposed,
        dark_jpeg,
    )
}
