import errno
import os
import subprocess
import sys

import pytest
from photo_folders import level, photo, statuses
from PIL import Image

from lowlight_cli.api import Denoiser
from lowlight_cli.errors import LowlightError
from lowlight_cli.methods import METHODS


def run_noting_imports(*arguments, status=0):
    command = [sys.executable, "-X", "importtime", "-m", "lowlight_cli", *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result, {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["enhance", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(arguments):
    result, imported = run_noting_imports(*arguments)
    assert "typer" in imported
    assert not imported & {"torch", "numpy", "cv2", "PIL", "huggingface_hub"}
    assert "lowlight" in result.stdout


def test_refusing_an_oversized_photo_does_not_import_torch(tmp_path):
    paths = photo(tmp_path / "a.png"), tmp_path / "out"
    result, imported = run_noting_imports("enhance", *paths, "--max-pixels", "10", status=1)
    assert "--max-pixels" in result.stderr
    assert "numpy" in imported
    assert "torch" not in imported


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp"])
def test_commands_lift_pillows_size_limit(lowlight, monkeypatch, name):
    photo(name, size=(64, 48))
    for command in (["denoise", name, "out/"], ["score", name, name]):
        monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
        lowlight(*command)


def test_the_api_leaves_pillows_size_limit_to_its_caller(monkeypatch, tmp_path):
    source = photo(tmp_path / "a.jpg", size=(64, 48))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(LowlightError, match="MAX_IMAGE_PIXELS"):
        Denoiser()(source, tmp_path / "out")


def test_info_names_devices_extras_and_weights(lowlight):
    names = {line.split()[0] for line in lowlight("info").stdout.splitlines()}
    assert names >= {"torch", "cpu", "heic", "raw", *METHODS}


def test_enhance_brightens_with_the_bundled_weights(lowlight):
    photo("in/a.png", 20, size=(64, 48))
    for status in ("written", "skipped"):
        result = lowlight("enhance", "in", "out", "--json", "--layers", "--compare", "--sequence")
        assert statuses(result.stdout) == {"a.png": status}
    assert level("out/a.png") > 20


def test_denoise_leaves_a_flat_photo_alone(lowlight):
    lowlight("denoise", photo("a.png", 20, size=(64, 48)), "--layers")
    assert level("denoised/a.png") == pytest.approx(20, abs=1)


def test_a_missing_device_is_one_line_unless_debugging(lowlight):
    arguments = ["enhance", photo("a.png"), "--device", "cuda:99"]
    (line,) = lowlight(*arguments, status=2).stderr.splitlines()
    assert "cuda" in line.lower()
    assert "Traceback" in lowlight(*arguments, "--debug", status=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        ["enhance", "locked/a.png"],
        ["score", "locked/a.png", "b.png"],
        ["train", "--images", "locked/a.png"],
        ["weights", "info", "locked/a.safetensors"],
    ],
)
def test_a_file_in_a_locked_folder_is_not_called_missing(lowlight, monkeypatch, command):
    def refuse_locked(path, *, stat=os.stat, **options):
        if str(path).startswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", refuse_locked)  # root would pass a real lock
    assert "Permission denied" in lowlight(*command, status=1).stderr
