import subprocess
import sys
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from typer.testing import CliRunner

from lowlight_cli.api import Denoiser, TrainingRequest, train
from lowlight_cli.cli.app import app
from lowlight_cli.errors import UsageError
from lowlight_cli.imaging.metrics import psnr
from lowlight_cli.training import tuning
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights


@pytest.fixture
def photos(tmp_path, monkeypatch, scene, noisy):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "my photos"
    folder.mkdir()
    for seed in range(2):
        Image.fromarray(noisy(scene(256, 256, seed), 20, seed)).save(folder / f"{seed}.png")
    return folder


def same_weights(first, second):
    ours, theirs = (load_weights(path).state_dict() for path in (first, second))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


def test_the_command_as_typed_on_a_mixed_folder(photos, scene, noisy):
    stack = np.stack([noisy(scene(130, 140)[..., 0], 9, z) for z in range(2)]).astype(np.uint16)
    tifffile.imwrite(photos / "stack.tif", stack * 16, photometric="minisblack")
    (photos / "broken.jpg").write_bytes(b"no photo")
    Image.new("RGB", (20, 20)).save(photos / "tiny.png")
    command = ["train", "--images", "my photos", "--steps", "2"]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 0, result.output
    assert result.stdout == "lowlight enhance 'my photos' --weights 'my photos-denet.safetensors'\n"
    for said in ("broken.jpg", "tiny.png: smaller than", "3 photos, noise of"):
        assert said in result.stderr
    written = sorted(path.name for path in photos.parent.glob("*-denet*"))
    assert written == ["my photos-denet.report.png", "my photos-denet.safetensors"]
    assert b"photos/" not in (photos.parent / written[1]).read_bytes()
    again = CliRunner().invoke(app, command)
    assert again.exit_code == 2
    assert "--overwrite" in again.stderr


def test_it_learns_from_scratch_and_resumes_exactly(photos, scene, noisy, tmp_path):
    request = TrainingRequest(photos, "n2v-eq", "scratch", steps=48)
    whole = train(request)
    clean = scene(128, 128, seed=5)
    assert psnr(Denoiser(whole.weights)(noisy(clean, 20)), clean, 255) > 24  # from 22.1

    request, stop = replace(request, out=tmp_path / "halves.safetensors"), threading.Event()
    first = train(request, stop=stop, on_progress=lambda done: done > 0.8 and stop.set())
    assert first.interrupted
    assert not same_weights(first.weights, whole.weights)
    with pytest.raises(UsageError, match="--resume"):
        train(request)
    assert same_weights(train(replace(request, resume=True)).weights, whole.weights)


def test_training_that_does_harm_hands_back_the_start(photos, monkeypatch):
    monkeypatch.setattr(tuning, "TUNING_RATE", 0.5)
    result = train(TrainingRequest(photos, "r2r-eq", steps=3))
    assert not result.improved
    assert same_weights(result.weights, bundled_weights()["r2r-eq"])


@pytest.mark.parametrize("with_pairs", [False, True])
def test_noise2noise_and_true_scores(photos, tmp_path, scene, noisy, with_pairs):
    for name, sigma in (("again", 20), ("val/input", 20), ("val/reference", 0)):
        (tmp_path / name).mkdir(parents=True)
        Image.fromarray(noisy(scene(256, 256), sigma, 9)).save(tmp_path / name / "0.png")
    said, pairs = [], tmp_path / "again" if with_pairs else None
    request = TrainingRequest(photos, "n2n-eq", steps=2, pairs=pairs, val=tmp_path / "val")
    result = train(request, say=said.append)
    assert 30 < result.before.psnr < result.after.psnr + 0.1
    assert any("1.png: --pairs has 0" in line for line in said) == with_pairs


def test_training_exits_without_a_report_of_leaks(photos):
    command = [sys.executable, "-m", "lowlight_cli", "train", "--images", photos, "--steps", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "leaked" not in done.stderr


def test_two_processes_train_one_model(photos):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    options = ["--images", photos, "--steps", "3", "--device", "cpu"]
    done = subprocess.run(
        [sys.executable, *launch, "-m", "--", "lowlight_cli", "train", *options],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("lowlight enhance") == 1
    assert load_weights("my photos-denet.safetensors").config.method == "denet"


def test_tuning_learns_a_noise_that_the_start_never_met(tmp_path, scene):
    def blotched(seed):
        clean = scene(384, 384, seed)
        grain = np.random.default_rng(seed).normal(0, 20, clean.shape[:2])
        grain = cv2.blur(grain, (2, 2))[..., None]
        return clean, (clean + grain).clip(0, 255).round().astype(np.uint8)

    for seed in range(3):
        Image.fromarray(blotched(seed)[1]).save(tmp_path / f"{seed}.png")
    result = train(TrainingRequest(tmp_path, "r2r-eq", steps=60, out=tmp_path / "w.safetensors"))
    clean, unseen = blotched(9)
    before, after = (psnr(Denoiser(w)(unseen), clean, 255) for w in ("r2r-eq", result.weights))
    assert result.improved
    assert after > before + 1
