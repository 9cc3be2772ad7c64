import json
import math
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save

from lowlight_cli.errors import LowlightError
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.weights.format import load_weights, read_header, save_weights


def rewrite(path, tensors=None, **changes):
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    path.write_bytes(save(tensors or load_file(path), metadata | changes))


def assert_refused(path, cause):
    with pytest.raises(LowlightError, match=cause) as refusal:
        load_weights(path)
    assert str(refusal.value).startswith(f"{path}: ")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("size", ["compact", "paper"])
@pytest.mark.parametrize("method", ["denet", "r2r-eq+"])
def test_a_model_comes_back_as_it_was_saved(tmp_path, method, size):
    model, path = build_model(preset(method, size)), tmp_path / "model.safetensors"
    save_weights(path, model, recipe={"steps": 3}, credit="Ann")
    loaded, info = load_weights(path), read_header(path)
    assert loaded.config == model.config
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    assert (info.method, info.size, info.recipe, info.credit) == (method, size, {"steps": 3}, "Ann")
    assert info.parameter_count == sum(each.numel() for each in model.parameters())


def test_a_custom_size_loads(tmp_path):
    config, path = preset("n2v-eq", "compact"), tmp_path / "model.safetensors"
    config = replace(config, shape=replace(config.shape, rotations=8))
    save_weights(path, build_model(config), recipe={}, credit="")
    assert load_weights(path).config == config


def test_half_precision_files_are_small_and_load_ready_to_train(weights_file):
    path = weights_file()
    assert path.stat().st_size < 2.1 * read_header(path).parameter_count
    parameters = load_weights(path).parameters()
    assert all(each.dtype == torch.float32 and each.requires_grad for each in parameters)


def test_loading_leaves_the_random_generator_alone(weights_file):
    path, before = weights_file(), torch.get_rng_state()
    load_weights(path)
    assert torch.equal(torch.get_rng_state(), before)


def test_loading_and_restoring_import_nothing_slow(weights_file):
    script = (
        "import sys; from lowlight_cli.weights.resolve import load_for;"
        "assert 'torch' not in sys.modules;"
        "from lowlight_cli.api import Denoiser, Enhancer; import numpy;"
        "photo = numpy.full((64, 64, 3), 20, 'uint8');"
        "Enhancer(sys.argv[1])(photo); Denoiser(sys.argv[2])(photo);"
        "slow = {'sympy', 'torch._dynamo', 'huggingface_hub', 'lowlight_cli.training.tuning'};"
        "assert not slow & set(sys.modules)"
    )
    paths = [weights_file(method, method) for method in ("denet", "n2n-eq+")]
    subprocess.run([sys.executable, "-c", script, *paths], check=True)


def test_a_saved_file_has_ordinary_permissions(weights_file, tmp_path):
    (tmp_path / "ordinary").touch()
    assert weights_file().stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_a_failed_save_leaves_the_old_file_and_nothing_else(weights_file, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = weights_file()
    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(LowlightError, match="No space left"):
        weights_file()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_weights_that_overflow_half_precision_are_not_saved(tmp_path):
    model = build_model(preset("n2v", "compact"))
    torch.nn.init.constant_(next(model.parameters()), 1e6)
    with pytest.raises(LowlightError, match="infinite"):
        save_weights(tmp_path / "model.safetensors", model, recipe={}, credit="", half=True)


@pytest.mark.parametrize("kept", [0, 100, -1])
def test_a_truncated_file_is_refused(weights_file, kept):
    path = weights_file()
    path.write_bytes(path.read_bytes()[:kept])
    assert_refused(path, "truncated")


def test_a_pickle_is_refused_whatever_its_name(tmp_path):
    torch.save({"weight": torch.ones(1)}, path := tmp_path / "model.safetensors")
    assert_refused(path, "pickles are never loaded")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": "pt"}, "not a lowlight model"),
        ({"format_version": "2"}, "upgrade lowlight"),
        ({"format_version": "one"}, "damaged"),
        ({"method": "bm3d"}, "does not know"),
        ({"method": "r2r"}, "not for r2r"),
        ({"method": "denet"}, "does not fit"),
        ({"recipe": "[]"}, "damaged"),
        ({"config": "[" * 100_000}, "damaged"),
        ({"config": "null"}, "invalid value"),
    ],
)
def test_wrong_metadata_is_refused(weights_file, changes, cause):
    rewrite(path := weights_file(), **changes)
    assert_refused(path, cause)


@pytest.mark.parametrize(
    ("shape", "unet", "cause"),
    [
        ({"rotations": 1000}, {}, "absurd"),
        ({"rotations": 0}, {}, "no working network"),
        ({"rotations": 5}, {}, "no working network"),
        ({"rotations": True}, {}, "invalid value"),
        ({}, {"cell": 64}, "absurd"),
        ({}, {"widths": [48, 64, 10**9]}, "absurd"),
        ({}, {"widths": [48, 64, -4]}, "absurd"),
        ({}, {"widths": [4] * 1000}, "absurd"),
        ({}, {"widths": [4] * 8, "cell": 8}, "multiple must be"),
        ({}, {"widths": []}, "does not fit"),
        ({}, {"depths": [1, 1, 1000]}, "absurd"),
        ({}, {"widths": [1024] * 3, "depths": [16] * 3}, "do not match"),
        ({}, {"attention": 1}, "does not fit"),
    ],
)
def test_a_wrong_config_is_refused(weights_file, shape, unet, cause):
    path = weights_file(method="n2v-eq")
    with safe_open(path, "pt") as file:
        config = json.loads(file.metadata()["config"])
    config["shape"] |= shape
    config["shape"]["unet"] |= unet
    rewrite(path, config=json.dumps(config))
    assert_refused(path, cause)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda tensor: tensor * math.nan, "NaN"),
        (lambda tensor: tensor[1:], "do not match"),
        (torch.Tensor.int, "neither fp32 nor fp16"),
    ],
)
def test_wrong_tensors_are_refused(weights_file, spoil, cause):
    tensors = load_file(path := weights_file())
    name = next(iter(tensors))
    rewrite(path, tensors | {name: spoil(tensors[name])})
    assert_refused(path, cause)
