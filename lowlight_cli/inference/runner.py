"""Runs any model over a plane of any size: one survey, then tiles."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
import torch

from lowlight_cli.errors import LowlightError
from lowlight_cli.inference.device import computing_in
from lowlight_cli.inference.lanes import in_lanes
from lowlight_cli.inference.levels import Levels
from lowlight_cli.inference.overview import PlaneOverview, padded
from lowlight_cli.inference.tiles import Tile, plan_tiles
from lowlight_cli.models.contract import Look, Model
from lowlight_cli.models.convolution import expand_filters
lazy from lowlight_cli.inference.winograd import use_winograd

SMALLEST_TILE = 32
CUDA_TILE = 1024
CUDA_BATCH = 4
CPU_LANES = 4  # at most; each holds a tile's features in memory


class Runner:
    """Takes over `model`, which cannot be trained afterwards."""

    def __init__(
        self, model: Model, device: torch.device, precision: str, tile: int | None = None
    ) -> None:
        expand_filters(model)
        self.model = model.requires_grad_(False).eval().to(device)
        if (device.type, precision) == ("cpu", "fp32"):
            use_winograd(self.model)
        self.device, self.precision = device, precision
        on_cuda = device.type == "cuda"
        # Features in fp32 are twice the size, and Winograd's working copies larger still.
        fitting = model.tile * 11 // 16 if precision == "fp32" else model.tile
        self.tile = tile or (CUDA_TILE if on_cuda else fitting)
        self.batch = CUDA_BATCH if on_cuda else 1
        self.lanes = CPU_LANES if device.type == "cpu" else 1

    @torch.inference_mode()
    def run(
        self,
        plane: np.ndarray,
        levels: Levels,
        look: Look,
        on_progress: Callable[[float], None] = lambda fraction: None,
    ) -> dict[str, np.ndarray]:
        """The restored "image", and any layers, each shaped and typed like `plane`."""
        with computing_in(self.precision, self.device):
            context = self.model.survey(PlaneOverview(plane, levels, self.device), look)
            names = "image", *(self.model.layer_names if look.layers else ())
            results = {name: np.empty(plane.shape, plane.dtype) for name in names}
            while True:
                try:
                    self._fill(results, plane, levels, context, on_progress)
                    return results
                except torch.OutOfMemoryError:
                    self._use_less_memory()

    def _use_less_memory(self) -> None:
        if self.batch > 1:
            self.batch //= 2
        elif self.tile > SMALLEST_TILE:
            self.tile //= 2
        else:
            raise LowlightError(f"{self.device} is out of memory, even for the smallest tiles")

    def _fill(
        self,
        results: dict[str, np.ndarray],
        plane: np.ndarray,
        levels: Levels,
        context: Any,
        on_progress: Callable[[float], None],
    ) -> None:
        size = plane.shape[0], plane.shape[1]
        tiles = plan_tiles(size, self.tile, self.model.halo, self.model.multiple)
        batches = [tiles[start : start + self.batch] for start in range(0, len(tiles), self.batch)]

        def restore(batch: list[Tile]) -> None:
            # Both modes belong to a thread.
            with torch.inference_mode(), computing_in(self.precision, self.device):
                layers = self._run_batch(plane, levels, context, batch)
            for name, result in results.items():
                for tile, restored in zip(batch, layers[name], strict=True):
                    result[tile.paste] = restored[tile.keep]

        with closing(in_lanes(restore, batches, self.lanes)) as finished:
            for done, _ in enumerate(finished, 1):
                on_progress(done / len(batches))

    def _run_batch(
        self, plane: np.ndarray, levels: Levels, context: Any, batch: list[Tile]
    ) -> dict[str, np.ndarray]:
        pixels = np.stack([padded(plane[tile.read], tile.shape) for tile in batch])
        origins = [tile.origin for tile in batch]
        layers = self.model(levels.to_unit(pixels, self.device), context, origins)
        image = layers.pop("image")
        if not image.sum().isfinite():
            raise LowlightError(f"the network's result is not finite in {self.precision}")
        results = {"image": levels.from_unit(image, pixels)}
        for name, layer in layers.items():
            # Layers are for looking at, so they span the format's whole range.
            full_range = Levels.declared(levels.ceiling)
            results[name] = full_range.from_unit(layer.clamp(0, 1), np.zeros_like(pixels))
        return results
