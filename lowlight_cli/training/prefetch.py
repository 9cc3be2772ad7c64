"""Draws batches ahead in other processes: a GPU learns faster than one core can simulate."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader

from lowlight_cli.training.loop import Objective, step_generator

Draw = Callable[[Generator], list[Tensor]]


class Course(NamedTuple):
    """An objective in two halves."""

    draw: Draw  # on the CPU, without the model
    loss: Callable[[list[Tensor], Generator], Tensor]


def _drawn(draw: Draw, seed: int, step: int) -> tuple[list[Tensor], Generator]:
    rng = step_generator(seed, 0, step)
    return draw(rng), rng


def prefetched(
    course: Course, seed: int, steps: range, device: torch.device, workers: int
) -> Objective:
    """To be called once for each of `steps`. The batches do not depend on `workers`."""
    numbers: Any = steps
    loader = DataLoader(
        numbers,
        batch_size=None,
        collate_fn=partial(_drawn, course.draw, seed),
        num_workers=workers,
        # Forked workers share the photos. Any other kind is sent a copy, which can be a gigabyte.
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
        pin_memory=device.type == "cuda",
    )
    batches = iter(loader)

    def objective(_: Generator) -> Tensor:
        tensors, rng = next(batches)
        return course.loss([tensor.to(device, non_blocking=True) for tensor in tensors], rng)

    return objective
