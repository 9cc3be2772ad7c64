"""The built wheel, installed and run away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lowlight_cli.methods import METHODS

CHECKOUT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    built, target = tmp_path_factory.mktemp("dist"), tmp_path_factory.mktemp("installed")
    # By default the wheel is built from the sdist, so this covers both.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", built, CHECKOUT)
    [wheel] = built.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", target, wheel)
    return target


@pytest.fixture
def elsewhere(installed, tmp_path):
    """Options that run a command outside the checkout, on the installed copy, without the Hub."""
    environment = os.environ | {"PYTHONPATH": str(installed), "HF_HUB_OFFLINE": "1"}
    environment.pop("LOWLIGHT_HUB_REPO", None)
    return {"cwd": tmp_path, "env": environment}


def test_the_wheel_carries_every_methods_weights_and_their_card(installed, elsewhere):
    script = "from lowlight_cli.weights.bundled import FOLDER; print(FOLDER)"
    folder = Path(run(sys.executable, "-c", script, **elsewhere).strip())
    assert folder.is_relative_to(installed.resolve())
    assert (folder / "README.md").is_file()
    assert all((folder / f"{method}.safetensors").stat().st_size < 5e6 for method in METHODS)


def test_the_installed_command_enhances_a_photo_offline(installed, elsewhere, tmp_path):
    ramp = np.linspace(4, 30, 128)[:, None]
    dark = np.random.default_rng(0).normal(ramp, 2, (96, 128, 3)).clip(0).astype(np.uint8)
    Image.fromarray(dark).save(tmp_path / "dark.png")
    run(installed / "bin" / "lowlight", "enhance", "dark.png", "bright.png", **elsewhere)
    bright = np.asarray(Image.open(tmp_path / "bright.png"))
    assert bright.shape == dark.shape
    assert bright.mean() > 1.5 * dark.mean()
