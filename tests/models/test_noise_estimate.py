import numpy as np
import pytest
import torch

from lowlight_cli.models.dct import dct_bands, dct_matrix
from lowlight_cli.models.noise_estimate import estimate_noise
from lowlight_cli.training.grain import fitted_noise

RAMP = torch.linspace(0.2, 0.8, 16).view(16, 1, 1, 1) + torch.linspace(0, 0.05, 64)


def white(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_white_noise():
    found = estimate_noise(RAMP + 0.05 * white(16, 3, 64, 64))
    assert found.level == pytest.approx(0.05, rel=0.1)
    assert not found.correlated
    assert abs(found.channel_correlation) < 0.1


def test_correlated_noise_is_not_underestimated():
    noise = 2 * torch.nn.functional.avg_pool2d(white(16, 1, 65, 65), 2, 1).expand(-1, 3, -1, -1)
    found = estimate_noise(RAMP + 0.05 * noise)
    assert found.level == pytest.approx(0.05, rel=0.15)
    assert found.neighbour_correlation == pytest.approx(0.5, abs=0.07)
    assert found.channel_correlation > 0.9


def test_level_follows_brightness_and_can_be_drawn_again():
    found = estimate_noise(RAMP + 0.1 * RAMP * white(16, 3, 64, 64))
    for brightness in (0.3, 0.7):
        drawn = fitted_noise(torch.full((3, 64, 64), brightness), found, np.random.default_rng(0))
        assert drawn.std().item() == pytest.approx(0.1 * brightness, rel=0.15)


def test_a_flat_picture_has_no_noise():
    assert estimate_noise(torch.full((4, 3, 64, 64), 0.4)).level == 0


@pytest.mark.parametrize(
    ("frequency", "bands"), [(2, [0, 1]), (10, [1, 2]), (15, [2]), (30, [3])], ids=str
)
def test_a_wave_lands_in_its_dct_bands(frequency, bands):
    wave = dct_matrix(40, torch.device("cpu"))[frequency].expand(1, 1, 40, 40)
    assert (dct_bands(wave).abs().amax((0, 2, 3)) > 1e-3).nonzero().flatten().tolist() == bands
