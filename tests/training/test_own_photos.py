import numpy as np
import torch
from PIL import Image

from lowlight_cli.inference.levels import Levels
from lowlight_cli.training import own_photos
from lowlight_cli.training.crops import gather_crops
from lowlight_cli.training.demosaic import linear_demosaic
from lowlight_cli.training.judge import denoise_crops
from lowlight_cli.training.loop import Schedule, Trainer
from lowlight_cli.training.simulator import to_display, to_linear
from lowlight_cli.training.tuning import TUNING_RATE
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights


def test_replay_goes_on_undoing_the_darkening_by_camera_noise(scene, tmp_path, monkeypatch):
    rng, path = np.random.default_rng(0), tmp_path / "photo.png"
    grain = linear_demosaic(rng.normal(0, 0.06, (256, 384, 2)).astype(np.float32), 1.0)[0]
    photo = to_display(0.4 * to_linear(scene(256, 384) / 255) + grain)
    Image.fromarray(np.rint(photo * 255).astype(np.uint8)).save(path)
    crops = gather_crops([path], None, Levels.used, rng, print).training
    model = load_weights(bundled_weights()["n2n"])
    noisy = torch.stack([crop.pixels for crop in crops]).mean()
    before = denoise_crops(model, crops, "fp32").mean() - noisy

    monkeypatch.setattr(own_photos, "SHARES", {"replay": 1.0})
    objective = own_photos.own_photos_objective(model, crops, "fp32", from_scratch=False)
    list(Trainer(model, objective, Schedule(TUNING_RATE, 60), "fp32").run())
    after = denoise_crops(model, crops, "fp32").mean() - noisy
    assert before > 2 / 255
    assert after > 0.7 * before
