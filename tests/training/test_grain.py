import cv2
import numpy as np
import pytest
import torch

from lowlight_cli.models.noise_estimate import estimate_noise
from lowlight_cli.training.grain import copied_noise, grain_samples


def correlation(first, second):
    return np.corrcoef(first.flatten(), second.flatten())[0, 1]


def test_copied_noise_has_the_level_direction_and_colour_of_the_original():
    rng = np.random.default_rng(0)
    streaks = cv2.blur(rng.normal(0, 0.05, (64, 64, 16)).astype("f4"), (3, 1))
    red = torch.from_numpy(streaks).permute(2, 0, 1)[:, None]
    patches = 0.5 + red * torch.tensor([1.0, 0.2, -1.0]).view(3, 1, 1)
    measured = estimate_noise(patches)
    flat = torch.full((3, 128, 128), 0.5)
    drawn = copied_noise(flat, measured, grain_samples(patches, measured), rng).numpy()
    assert drawn[0].std() == pytest.approx(streaks.std(), rel=0.2)
    assert correlation(drawn[0, :, 1:], drawn[0, :, :-1]) == pytest.approx(2 / 3, abs=0.1)
    assert abs(correlation(drawn[0, 1:], drawn[0, :-1])) < 0.15
    assert correlation(drawn[0], drawn[2]) < -0.9


def test_shot_noise_keeps_growing_past_the_brightest_block():
    light = np.linspace(0.02, 0.2, 16).reshape(16, 1, 1, 1) * np.ones((16, 3, 64, 64))
    counts = np.random.default_rng(0).poisson(100 * light) / 100
    measured = estimate_noise(torch.from_numpy(counts).float())
    assert measured.variance_at(torch.tensor([0.8])).item() == pytest.approx(0.008, rel=0.2)


def test_copied_noise_keeps_the_pattern_of_a_mosaic():
    rng = np.random.default_rng(0)
    spread = torch.tensor([[0.06, 0.03], [0.03, 0.015]])
    patches = (
        0.5 + spread.repeat(32, 32) * torch.from_numpy(rng.normal(size=(16, 3, 64, 64))).float()
    )
    measured = estimate_noise(patches)
    flat = torch.full((3, 128, 128), 0.5)
    drawn = copied_noise(flat, measured, grain_samples(patches, measured), rng)
    assert drawn.view(3, 64, 2, 64, 2).std((0, 1, 3)) == pytest.approx(spread, rel=0.2)
