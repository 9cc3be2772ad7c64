"""Train on a user's own photos, and hand back the best state seen."""

import copy
import hashlib
import os
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from lowlight_cli.batch.find import find_images
from lowlight_cli.batch.scoring import Score, find_pairs
from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.inference.device import choose_device, choose_precision
from lowlight_cli.inference.levels import Levels
from lowlight_cli.methods import ENHANCER
from lowlight_cli.training.checkpoint import load_checkpoint, save_checkpoint
from lowlight_cli.training.crops import Crops, LevelsOf, gather_crops
from lowlight_cli.training.judge import Judge, denoise_crops
from lowlight_cli.training.loop import Schedule, Trainer, section
from lowlight_cli.training.own_photos import own_photos_objective
from lowlight_cli.training.reach import reach_for
from lowlight_cli.training.report import report_png
from lowlight_cli.training.request import DEFAULT_MINUTES, SCRATCH, Files, TrainingRequest
from lowlight_cli.training.start import starting_model
from lowlight_cli.training.validation import true_score
from lowlight_cli.weights.format import save_weights, write_atomically

TUNING_RATE, SCRATCH_RATE = 4e-4, 2e-3
JUDGEMENTS = 4
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class TrainingResult:
    method: str
    weights: Path
    report: Path
    improved: bool  # when False, `weights` holds the starting weights
    interrupted: bool
    steps: int
    before: Score | None = None  # true scores, when the request has `val`
    after: Score | None = None


def train(
    request: TrainingRequest,
    *,
    say: Callable[[str], None] = lambda line: None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    stop: threading.Event | None = None,
) -> TrainingResult:
    """Setting `stop` saves a checkpoint and the best weights so far, and returns."""
    device = choose_device(request.device)
    precision = choose_precision(request.precision, device)
    model, credit = starting_model(request)
    method, from_scratch = model.config.method, request.start == SCRATCH
    files = Files.of(request, method)
    model.to(device)
    levels_of: LevelsOf = _declared if method == ENHANCER else Levels.used
    crops = _crops(request, levels_of, say)
    say(f"{method} on {device}, {precision}: {_describe(crops)}")
    before = true_score(model, Path(request.val), levels_of, precision) if request.val else None

    seconds = None if request.steps else 60 * (request.minutes or DEFAULT_MINUTES)
    rate = SCRATCH_RATE if from_scratch else TUNING_RATE
    schedule = Schedule(rate, request.steps, seconds, request.seed)
    settings = asdict(schedule) | {
        "method": method,
        "starting weights": _digest(list(model.state_dict().values())),
        "photos": _digest([crop.pixels for crop in crops.held_out]),
    }
    judge = Judge(crops.held_out, model, precision)
    objective = own_photos_objective(model, crops.training, precision, from_scratch)
    reach = 1.0 if from_scratch or request.pairs else reach_for(crops.training)
    with _process_group(device):
        run = _Run(Trainer(model, objective, schedule, precision), judge, reach, files, settings)
        if request.resume:
            run.resume()
        interrupted = run.train(on_progress, stop or threading.Event())
    model.load_state_dict(run.best)

    trainer, improved = run.trainer, run.best_gain > 0
    after = true_score(model, Path(request.val), levels_of, precision) if request.val else None
    if from_scratch and not improved:
        advice = "--resume goes on" if interrupted else "train for longer"
        raise LowlightError(f"nothing was learnt in {trainer.step} steps, so no weights; {advice}")
    if trainer.rank == 0:
        recipe = {"method": method, "steps": trainer.step, "seed": request.seed}
        recipe |= {"photos": crops.photo_count, "scratch": from_scratch, "improved": improved}
        save_weights(files.weights, model, recipe=recipe, credit=credit)
        rows = {
            "held-out crops, brightened to be seen": judge.noisy,
            "before training": judge.before,
            "after training": denoise_crops(model, crops.held_out, precision),
        }
        title = f"{method}: {'improved' if improved else 'nothing beat the starting weights'}"
        write_atomically(files.report, report_png(title, trainer.losses, rows))
        if not interrupted:
            files.checkpoint.unlink(missing_ok=True)
    return TrainingResult(
        method, files.weights, files.report, improved, interrupted, trainer.step, before, after
    )


class _Run:
    def __init__(
        self, trainer: Trainer, judge: Judge, reach: float, files: Files, settings: dict[str, Any]
    ) -> None:
        self.trainer, self.judge, self.files, self.settings = trainer, judge, files, settings
        self.reach, self.candidate = reach, copy.deepcopy(trainer.model)
        self.start = copy.deepcopy(trainer.model.state_dict())
        self.best, self.best_gain = self.start, 0.0

    def resume(self) -> None:
        state = load_checkpoint(self.files.checkpoint, self.settings)
        self.trainer.restore(state)
        self.best, self.best_gain = section(state, "best"), state["best_gain"].item()

    def _save(self) -> None:
        if self.trainer.rank == 0:
            state = self.trainer.state() | {f"best/{k}": v for k, v in self.best.items()}
            state["best_gain"] = torch.tensor(self.best_gain, dtype=torch.float64)
            save_checkpoint(self.files.checkpoint, state, self.settings)

    def _keep_if_best(self) -> None:
        trained = self.trainer.model.state_dict()
        state = {name: self.start[name].lerp(value, self.reach) for name, value in trained.items()}
        self.candidate.load_state_dict(state)
        verdict = self.judge(self.candidate)
        if verdict.sure and verdict.gain > self.best_gain:
            self.best, self.best_gain = state, verdict.gain

    def train(self, on_progress: Callable[[float], None], stop: threading.Event) -> bool:
        """Whether it was stopped early."""
        trainer = self.trainer
        judged, saved = int(trainer.progress * JUDGEMENTS), time.monotonic()
        for _ in trainer.run():
            if (due := int(trainer.progress * JUDGEMENTS)) > judged:
                judged = due
                self._keep_if_best()
            on_progress(min(trainer.progress, 1))
            if trainer.agreed(stop.is_set()) and trainer.progress < 1:
                self._save()
                self._keep_if_best()  # after the checkpoint, which a resumed run must not notice
                return True
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                self._save()
                saved = time.monotonic()
        return False


def _declared(plane: np.ndarray, white: float) -> Levels:
    return Levels.declared(white)


def _crops(request: TrainingRequest, levels_of: LevelsOf, say: Callable[[str], None]) -> Crops:
    images, seconds = Path(request.images), None
    if request.pairs:
        seconds = {pair.reference: pair for pair in find_pairs(Path(request.pairs), images)}
    photos = list(seconds or (find_images(images) if images.is_dir() else [images]))
    if not photos:
        raise UsageError(f"no photos in {images}")
    return gather_crops(photos, seconds, levels_of, np.random.default_rng(request.seed), say)


def _describe(crops: Crops) -> str:
    noises = [crop.source.noise for crop in crops.training]
    level = 255 * statistics.median(noise.level for noise in noises)
    correlation = statistics.median(noise.neighbour_correlation for noise in noises)
    share = statistics.mean(noise.correlated for noise in noises)
    found = f"noise of {level:.1f} in 255, neighbour correlation {correlation:.2f}"
    adapted = f"; allowing for correlation in {share:.0%} of the crops" if share else ""
    return f"{len(noises)} crops from {crops.photo_count} photos, {found}{adapted}"


def _digest(tensors: list[Tensor]) -> str:
    return hashlib.sha256(b"".join(t.cpu().numpy().tobytes() for t in tensors)).hexdigest()


@contextmanager
def _process_group(device: torch.device) -> Iterator[None]:
    """Joins the other processes when torchrun started several."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()
