from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from lowlight_cli.methods import METHODS
from lowlight_cli.training.recipes import read_recipes, trained
from lowlight_cli.weights.bundled import bundled_weights
from lowlight_cli.weights.format import read_header

RECIPES = read_recipes(Path(__file__).parents[2] / "weights" / "recipes.toml")


@pytest.mark.parametrize("name", METHODS)
def test_each_bundled_file_records_its_committed_recipe(name):
    info = read_header(bundled_weights()[name])
    assert info.recipe["stages"] == [stage.record for stage in RECIPES[name].stages]
    assert (info.method, info.credit) == (name, RECIPES[name].credit)


def test_recipes_run(tmp_path, scene):
    for folder in ("clean/train", "lol/train", "sice/train"):
        (tmp_path / folder).mkdir(parents=True)
        Image.fromarray(scene(128, 128)).save(tmp_path / folder / "a.png")
    brief = {
        name: replace(recipe, stages=[replace(s, steps=2, batch=2, side=32) for s in recipe.stages])
        for name, recipe in RECIPES.items()
    }
    for name in ("denet", "n2n-eq+", "n2v-eq", "r2r", "denet-paper"):
        info = read_header(trained(name, brief, tmp_path, tmp_path, "cpu"))
        assert (info.method, info.size) == (RECIPES[name].method, RECIPES[name].size)
