from dataclasses import replace

import numpy as np
import pytest
import torch

from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.training.batch import pictures
from lowlight_cli.training.denet_paper import paper_loss
from lowlight_cli.training.denoising import LESSONS
from lowlight_cli.training.exposure import exposure_target
from lowlight_cli.training.neighbours import Neighbours
from lowlight_cli.training.simulated import SimulatedBatches, with_soft_colour
from lowlight_cli.training.simulator import SENSORS, raw_camera


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_sensors_two_draws_are_unbiased_and_independent(sensor):
    flat = np.full((128, 128, 3), 0.4, np.float32)
    exposure = SENSORS[sensor](flat, np.random.default_rng(1))
    assert 0 <= exposure.noisy.min() <= exposure.noisy.max() <= 1
    for noise in (exposure.noise, exposure.other_noise):
        assert abs(noise.mean()) < 0.1 * noise.std()
    assert abs(np.corrcoef(exposure.noise.ravel(), exposure.other_noise.ravel())[0, 1]) < 0.1


def test_white_balance_before_the_demosaic_makes_greens_noise_finer():
    def neighbour_correlation(balance_first):
        flat = np.full((128, 128, 3), 0.4, np.float32)
        noise = raw_camera(flat, np.random.default_rng(1), balance_first=balance_first).noise
        return np.corrcoef(noise[1:, :, 1].ravel(), noise[:-1, :, 1].ravel())[0, 1]

    assert neighbour_correlation(True) < neighbour_correlation(False) - 0.05


def test_soft_colour_keeps_the_detail_in_brightness():
    rng = np.random.default_rng(0)
    sharp = rng.uniform(0.3, 0.7, (32, 32, 3)).astype(np.float32)
    soft = with_soft_colour(rng, sharp)
    np.testing.assert_allclose((soft - sharp) @ [0.299, 0.587, 0.114], 0, atol=1e-5)
    assert np.diff(soft, axis=2).std() < 0.6 * np.diff(sharp, axis=2).std()


@pytest.mark.parametrize("objective", LESSONS)
@pytest.mark.parametrize("sensor", ["gaussian", "raw_camera"])
def test_a_lessons_target_is_noisy_and_its_noise_is_not_shown(objective, sensor):
    rng = np.random.default_rng(0)
    batch = SimulatedBatches([np.full((128, 128, 3), 128, np.uint8)], {sensor: 1}, 8, 96)(rng)
    shown, target, judged = LESSONS[objective](replace(batch, scene=None), rng)
    chosen = torch.ones_like(shown, dtype=torch.bool) if judged is None else judged > 0
    seen, wanted = (((x - batch.scene) / batch.level)[chosen] for x in (shown, target))
    assert wanted.std() > 0.3
    assert abs(torch.corrcoef(torch.stack([seen, wanted]))[0, 1]) < 0.06


def test_neighbours_are_adjacent_pixels():
    positions = torch.arange(16 * 16.0).view(1, 1, 16, 16)
    first, second = Neighbours(positions, np.random.default_rng(0))(positions)
    assert set((first - second).unique().tolist()) == {-16, -1, 1, 16}


def test_the_exposure_target_tells_night_from_an_underexposed_day(scene):
    day = scene(128, 128) / np.float32(255)
    night = day / 12
    night[60:66, 20:90] = 1
    target = exposure_target(pictures([day, day / 8, night]), torch.full((3,), 0.002))
    lit, underexposed, lamps = target.mean.flatten()
    assert lit == pytest.approx(day.mean(), abs=1e-4)
    assert underexposed > 0.4
    assert 1.5 * night.mean() < lamps < 3 * night.mean()


@pytest.mark.parametrize("size", ["compact", "paper"])
def test_the_papers_loss_reaches_every_part_of_denet(size, scene):
    torch.manual_seed(0)
    model = build_model(preset("denet", size))
    for parameter in model.parameters():
        if not parameter.any():
            parameter.data.normal_(0, 0.01)
    paper_loss(model, pictures([scene(64, 64)]) / 1000, np.random.default_rng(0)).backward()
    assert [name for name, p in model.named_parameters() if not p.grad.any()] == []
