import numpy as np
import pytest
import torch

from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.inference.device import choose_device
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.runner import Runner
from lowlight_cli.models.catalogue import build_model, preset
from lowlight_cli.models.contract import Look, Model

CPU = torch.device("cpu")


class Unchanged(Model):
    multiple, halo, tile = 8, 8, 64

    def survey(self, overview, look):
        return overview.thumbnail, overview.patches

    def forward(self, tiles, context, origins):
        return {"image": tiles}


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_runner_itself_loses_nothing(dtype, channels):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    for _ in range(3):
        shape = (*rng.integers(1, 200, 2), channels)
        if dtype.kind == "f":
            plane, white = rng.normal(0, 300, shape).astype(dtype), 1.0
        else:
            low, white = np.iinfo(dtype).min, np.iinfo(dtype).max
            plane = rng.integers(low, white, shape, dtype, endpoint=True)
        for levels in (Levels.declared(white), Levels.used(plane, white)):
            result = Runner(Unchanged(), CPU, "fp32").run(plane, levels, Look())["image"]
            assert result.dtype == dtype
            np.testing.assert_array_equal(result, plane)


def test_tiles_shrink_when_memory_runs_out(scene):
    class Hungry(Unchanged):
        def forward(self, tiles, context, origins):
            if tiles[:, 0].numel() > 100 * 100:
                raise torch.OutOfMemoryError
            return {"image": tiles}

    runner, plane = Runner(Hungry(), CPU, "fp32", tile=512), scene(300, 400)
    runner.batch = 4
    np.testing.assert_array_equal(runner.run(plane, Levels.declared(255), Look())["image"], plane)
    assert (runner.batch, runner.tile) == (1, 64)


def test_a_result_that_is_not_finite_is_refused(scene):
    class Broken(Unchanged):
        def forward(self, tiles, context, origins):
            return {"image": tiles * torch.nan}

    with pytest.raises(LowlightError, match="not finite"):
        Runner(Broken(), CPU, "fp32").run(scene(20, 20), Levels.declared(255), Look())


@pytest.mark.parametrize("size", ["compact", "paper"])
def test_tiles_and_batches_of_them_agree_with_the_whole(size, scene):
    def enhanced(tile, batch):
        torch.manual_seed(0)
        model = build_model(preset("denet", size))
        for parameter in model.parameters():
            if not parameter.any():
                parameter.data.normal_(0, 0.01)
        runner = Runner(model, CPU, "fp32", tile)
        runner.batch = batch
        return runner.run(scene(72, 200) // 5, Levels.declared(255), Look())["image"].astype(int)

    assert np.abs(enhanced(48, 2) - enhanced(512, 1)).max() <= 1


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_asking_for_a_missing_device_says_why():
    with pytest.raises(UsageError, match=r"cannot use cuda: .*CUDA"):
        choose_device("cuda")
