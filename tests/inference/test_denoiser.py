"""The nine bundled denoisers, on pictures made here."""

from functools import cache

import numpy as np
import pytest

from lowlight_cli.api import Denoiser, Enhancer
from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.methods import DEFAULT_DENOISER, DENOISERS
from lowlight_cli.training.simulator import raw_camera

denoiser = cache(Denoiser)
MAIN = [DEFAULT_DENOISER, "n2v-eq+"]


@pytest.mark.parametrize("method", DENOISERS)
def test_white_noise_goes_in_colour_and_grey(method, scene, noisy):
    for clean in (scene(128, 160), scene(128, 160)[..., :1]):
        assert psnr(denoiser(method)(noisy(clean, 25)), clean, 255) > 28


@pytest.mark.parametrize("method", DENOISERS)
def test_correlated_camera_noise_goes(method, scene):
    gains = []
    for seed in range(4):
        exposure = raw_camera(scene(128, 160) / np.float32(255), np.random.default_rng(seed))
        result = denoiser(method)((exposure.noisy * 255).round().astype(np.uint8)) / 255
        gains.append(psnr(result, exposure.scene, 1) - psnr(exposure.noisy, exposure.scene, 1))
    assert np.mean(gains) > 5


@pytest.mark.parametrize("method", DENOISERS)
def test_flat_frames_are_untouched(method):
    for value in (0, 7, 128, 255):
        for shape in ((1, 1, 3), (50, 70)):
            assert (denoiser(method)(np.full(shape, value, np.uint8)) == value).all()


@pytest.mark.parametrize("method", MAIN)
def test_brightness_holds_and_blown_areas_stay_blown(method, scene, noisy):
    clean = scene(160, 160)
    for image in (clean, noisy(clean, 10)):
        assert denoiser(method)(image).mean() == pytest.approx(image.mean(), abs=0.4)
    blown = noisy(clean, 15)
    blown[:64] = 255
    assert (denoiser(method)(blown)[:48] == 255).all()


@pytest.mark.parametrize("method", MAIN)
def test_no_seams(method, scene, noisy):
    image = noisy(scene(300, 420), 25)
    assert psnr(Denoiser(method, tile=96)(image), denoiser(method)(image), 255) > 50


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"), [("u2", 16, 0), ("u2", 4, 900), ("i2", 8, -700), ("f4", 40, -3)]
)
def test_deep_data_does_as_well_on_its_own_scale(dtype, scale, offset, scene, noisy):
    clean = scene(128, 160)[..., :1]
    image = noisy(clean, 15)
    result = denoiser()((image.astype(float) * scale + offset).astype(dtype))
    assert result.dtype == dtype
    on_8_bits = (result.astype(float) - offset) / scale
    assert psnr(on_8_bits, clean, 255) > psnr(denoiser()(image), clean, 255) - 0.5


def test_thin_strokes_in_a_drawing_are_not_taken_for_noise():
    drawing = np.linspace(20, 120, 160).astype(np.uint8)[:, None].repeat(400, 1)
    drawing[40:52, 20:90:5] = drawing[70, 30:80:7] = 255
    for restore in (denoiser(), denoiser("n2v-eq+"), Enhancer(strength=0)):
        assert np.abs(restore(drawing).astype(int) - drawing).max() <= 8


def test_strength_scales_what_is_removed(scene, noisy):
    image = noisy(scene(64, 64), 20)
    np.testing.assert_array_equal(Denoiser(strength=0)(image), image)
    halfway = (image.astype(float) + denoiser()(image)) / 2
    assert np.abs(Denoiser(strength=0.5)(image) - halfway).mean() < 0.5


@pytest.mark.parametrize("method", MAIN)
def test_layers_show_the_noise_and_the_mask(method, scene, noisy):
    image = noisy(scene(64, 64), 10)
    restored = denoiser(method).restore(Picture.from_array(image), layers=True)
    removed = image.astype(float) - restored.picture.to_array()
    assert np.abs(restored.layers["noise"].to_array() - 127.5 - removed).mean() < 1
    assert restored.layers["mask"].to_array().std() > 0
