import numpy as np
import pytest
import torch

from lowlight_cli.models.noise_estimate import NoiseEstimate
from lowlight_cli.training.crops import TILE, Crop, Source
from lowlight_cli.training.measured import MeasuredBatches


@pytest.mark.parametrize(("aligned", "layouts"), [(True, 1), (False, 4)])
def test_windows_take_every_layout_unless_the_mosaic_is_aligned(aligned, layouts):
    pixels = torch.zeros(3, TILE, TILE)
    pixels[:, ::2, ::2] = 1
    noise, unused = NoiseEstimate(torch.ones(1), torch.ones(1), 0.0, 0.0), torch.empty(0)
    crop = Crop(pixels, Source((TILE, TILE), unused, unused, noise, unused, aligned))
    batch = MeasuredBatches([crop], [torch.zeros_like(pixels)], 64, 32)(np.random.default_rng(0))
    assert len(batch.noisy[:, 0, :2, :2].unique(dim=0)) == layouts
