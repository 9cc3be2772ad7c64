"""The one training loop. A step depends only on the seed, the rank and the step's number."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.distributed as dist
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from lowlight_cli.errors import LowlightError
from lowlight_cli.inference.device import computing_in
from lowlight_cli.models.contract import Model
from lowlight_cli.models.convolution import Conv
from lowlight_cli.training.muon import Muon

# Draws a batch and gives the model's loss on it.
Objective = Callable[[Generator], Tensor]

WARM_UP_STEPS = 40
DECAY_SHARE = 0.75
ADAM_SHARE = 0.35  # of Muon's learning rate


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    steps: int | None = None
    seconds: float | None = None  # used when there is no step count
    seed: int = 0


def step_generator(seed: int, rank: int, step: int) -> Generator:
    return np.random.default_rng([seed, rank, step])


class _Step(nn.Module):
    """DistributedDataParallel wants one forward call a step; an objective may make several."""

    def __init__(self, model: Model, objective: Objective) -> None:
        super().__init__()
        self.model, self.objective = model, objective

    def forward(self, rng: Generator) -> Tensor:
        return self.objective(rng)


def _optimisers(model: Model) -> list[torch.optim.Optimizer]:
    """Muon for the hidden convolutions, where it is worth 1 dB over Adam in a short run."""
    hidden = {
        layer.weight
        for layer in model.modules()
        if isinstance(layer, Conv) and layer.role != "output"
    }
    trained = [p for p in model.parameters() if p.requires_grad]
    matrices, rest = [p for p in trained if p in hidden], [p for p in trained if p not in hidden]
    return [Muon(matrices), torch.optim.Adam(rest, betas=(0.9, 0.99), fused=True)]


class Trainer:
    def __init__(
        self, model: Model, objective: Objective, schedule: Schedule, precision: str
    ) -> None:
        self.model, self.schedule, self.precision = model, schedule, precision
        self.device = next(model.parameters()).device
        self.optimisers = _optimisers(model)
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=precision == "fp16")
        self.losses: list[float] = []
        self.seconds = 0.0
        self.rank = dist.get_rank() if dist.is_initialized() else 0
        self._loss: nn.Module = _Step(model, objective)
        if dist.is_initialized():
            self._loss = DistributedDataParallel(self._loss, find_unused_parameters=True)

    @property
    def step(self) -> int:
        return len(self.losses)

    @property
    def progress(self) -> float:
        if self.schedule.steps is not None:
            return self.step / self.schedule.steps
        assert self.schedule.seconds is not None
        return self.seconds / self.schedule.seconds

    def run(self) -> Iterator[None]:
        """Yields after each step. Time spent by the caller counts against the schedule."""
        started = time.monotonic() - self.seconds
        while self.progress < 1:
            self._take_step()
            self.seconds = self.agreed(time.monotonic() - started)
            yield

    def agreed(self, value: float) -> float:
        """The largest `value` of any rank, so that all of them decide alike."""
        shared = torch.tensor(float(value), device=self.device)
        if dist.is_initialized():
            dist.all_reduce(shared, dist.ReduceOp.MAX)
        return shared.item()

    def _take_step(self) -> None:
        self.model.train()
        rate = self.schedule.learning_rate * min(1, (self.step + 1) / WARM_UP_STEPS)
        rate *= min(1, (1 - self.progress) / DECAY_SHARE)
        with computing_in(self.precision, self.device):
            loss = self._loss(step_generator(self.schedule.seed, self.rank, self.step))
        if not loss.isfinite():
            raise LowlightError(f"training diverged at step {self.step + 1}")
        self.scaler.scale(loss).backward()
        for optimiser in self.optimisers:
            self.scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        for optimiser, share in zip(self.optimisers, (1, ADAM_SHARE), strict=True):
            optimiser.param_groups[0]["lr"] = rate * share
            self.scaler.step(optimiser)
            optimiser.zero_grad()
        self.scaler.update()
        self.losses.append(loss.item())

    def state(self) -> dict[str, Tensor]:
        """Everything that `restore` needs to go on as if never stopped."""
        state = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, moments in optimiser.state_dict()["state"].items():
                state |= {f"optimiser{number}/{index}/{k}": v for k, v in moments.items()}
        return state | {"losses": torch.tensor(self.losses), "seconds": torch.tensor(self.seconds)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.model.load_state_dict(section(state, "model"))
        for number, optimiser in enumerate(self.optimisers):
            moments: dict[int, dict[str, Tensor]] = {}
            for key, value in section(state, f"optimiser{number}").items():
                index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = value
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        self.losses, self.seconds = state["losses"].tolist(), state["seconds"].item()


def section(state: dict[str, Tensor], name: str) -> dict[str, Tensor]:
    prefix = f"{name}/"
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
