import pytest
import torch

from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.weights import bundled
from lowlight_cli.weights.format import save_weights


@pytest.fixture(autouse=True)
def _no_configured_repo(monkeypatch):
    monkeypatch.delenv("LOWLIGHT_HUB_REPO", raising=False)


@pytest.fixture
def weights_file(tmp_path):
    """Saves an untrained model, a different one each time."""

    def save(name="model.safetensors", method="n2v", recipe=None, credit="Test photos."):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        model = build_model(preset(method, "compact"))
        torch.nn.init.normal_(next(model.parameters()))
        save_weights(path, model, recipe=recipe or {}, credit=credit, half=True)
        return path

    return save


@pytest.fixture
def bundled_set(tmp_path, monkeypatch, weights_file):
    """Stands in for the shipped weights: an enhancer, the default denoiser and their card."""
    folder = tmp_path / "shipped"
    for method in ("denet", "n2n-eq+"):
        weights_file(f"shipped/{method}.safetensors", method, {"data": "lol/train"}, "LOL, CC BY.")
    (folder / "README.md").write_text("# The shipped card\n")
    monkeypatch.setattr(bundled, "FOLDER", folder)
    return folder
