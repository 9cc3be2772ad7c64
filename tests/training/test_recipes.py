from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

from lowlight_cli.inference.device import choose_device
from lowlight_cli.methods import METHODS
from lowlight_cli.training import recipes
from lowlight_cli.training.recipes import read_recipes, trained
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import load_weights, read_header

RECIPES = read_recipes(Path(__file__).parents[2] / "weights" / "recipes.toml")
BRIEF = {
    name: replace(recipe, stages=[replace(s, steps=3, batch=2, side=32) for s in recipe.stages])
    for name, recipe in RECIPES.items()
}


@pytest.mark.parametrize("name", METHODS)
def test_each_bundled_file_records_its_committed_recipe(name):
    info = read_header(bundled_weights()[name])
    assert info.recipe["stages"] == [stage.record for stage in RECIPES[name].stages]
    assert (info.method, info.credit) == (name, RECIPES[name].credit)


@pytest.fixture
def data(tmp_path, scene):
    for folder in ("clean/train", "lol/train", "sice/train"):
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(scene(128, 128)).save(tmp_path / folder / "a.png")
    return tmp_path


def test_recipes_run(data):
    for name in ("denet", "n2n-eq+", "n2v-eq", "r2r", "denet-paper"):
        info = read_header(trained(name, BRIEF, data, data, choose_device("auto"), 0))
        assert (info.method, info.size) == (RECIPES[name].method, RECIPES[name].size)


def test_neither_workers_nor_an_interruption_change_the_weights(data, monkeypatch):
    def weights(folder, workers):
        (data / folder).mkdir(exist_ok=True)
        path = trained("n2v", BRIEF, data, data / folder, torch.device("cpu"), workers)
        return load_weights(path).state_dict()

    def save_and_stop(*arguments, save=recipes.save_checkpoint):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recipes, "CHECKPOINT_STEPS", 1)
        patch.setattr(recipes, "save_checkpoint", save_and_stop)
        weights("stopped", 0)
    torch.testing.assert_close(weights("stopped", 2), weights("whole", 0), rtol=0, atol=0)
