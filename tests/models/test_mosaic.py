import numpy as np
import pytest
import torch

from lowlight_cli.api import Denoiser, Enhancer
from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.overview import PlaneOverview
from lowlight_cli.models.contract import Look
from lowlight_cli.models.mosaic import best_turns
from lowlight_cli.training.demosaic import linear_demosaic

CPU, LEVELS = torch.device("cpu"), Levels.declared(255)


def developed(clean, sharp=1.0):
    """With the noise of an RGGB sensor."""
    draws = np.random.default_rng(0).normal(0, 14, (*clean.shape[:2], 2)).astype(np.float32)
    grain = linear_demosaic(draws, sharp)[0] * [1.6, 1, 1.6]
    return (clean + grain).clip(0, 255).round().astype(np.uint8)


def patches(image):
    return PlaneOverview(image, LEVELS, CPU).patches


@pytest.fixture(scope="module", params=["denet", "n2n", "n2n-eq+"])
def restore(request):
    if request.param == "denet":
        return Enhancer(strength=0, precision="fp32")
    return Denoiser(request.param, precision="fp32")


@pytest.mark.parametrize("sharp", [0.0, 1.0])
def test_every_layout_of_the_mosaic_gives_the_same_picture(restore, scene, sharp):
    clean = scene(136, 200)
    photo = developed(clean, sharp)
    upright = restore(photo)
    assert psnr(upright, clean, 255) > psnr(photo, clean, 255) + 6
    for turns in (1, 2, 3):
        turned_back = np.rot90(restore(np.rot90(photo, turns)), -turns)
        assert psnr(turned_back, upright, 255) > 55


@pytest.mark.parametrize(("top", "left"), [(0, 1), (1, 0), (1, 1)])
def test_cropping_off_one_pixel_costs_little(restore, scene, top, left):
    clean = scene(210, 270)
    photo, window = developed(clean), np.s_[top:, left:]
    whole = psnr(restore(photo)[window], clean[window], 255)
    assert psnr(restore(photo[window]), clean[window], 255) > whole - 0.25


def test_layers_and_tiles_of_a_turned_mosaic_lie_where_the_photo_does(scene):
    photo = developed(scene(136, 200))
    whole, tiled = (Denoiser(precision="fp32", tile=tile)._runner for tile in (512, 64))
    upright = whole.run(photo, LEVELS, Look(layers=True))
    for name, layer in tiled.run(np.rot90(photo), LEVELS, Look(layers=True)).items():
        assert psnr(np.rot90(layer, -1), upright[name], 255) > 45


@pytest.mark.parametrize("size", [(300, 400), (333, 471), (65, 1001)])
def test_patches_start_on_even_pixels(size):
    odd = np.indices(size).transpose(1, 2, 0).astype(np.uint8) % 2
    assert not patches(odd[..., [0, 1, 1]])[..., 0, 0].any()


def test_without_a_mosaic_the_network_is_not_tried(scene, noisy):
    def unwanted(_):
        pytest.fail("the network ran")

    for image in (noisy(scene(256, 256), 20), scene(256, 256), np.zeros((64, 64, 3), np.uint8)):
        assert best_turns(unwanted, patches(image)) == 0
