"""What a user asks of `train`, and the checks that need no photo to be read."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from lowlight_cli.errors import UsageError, require_existing
from lowlight_cli.methods import METHODS, SIZES

DEFAULT_MINUTES = 3.0
SCRATCH = "scratch"


@dataclass(frozen=True)
class TrainingRequest:
    images: Path
    method: str | None = None  # default: that of `start`, or DEnet
    start: str | Path | None = None  # a name, file, hf:// address or "scratch"; default: bundled
    size: str | None = None  # default: that of `start`, or compact
    minutes: float | None = None
    steps: int | None = None
    out: Path | None = None
    pairs: Path | None = None
    val: Path | None = None
    seed: int = 0
    device: str = "auto"
    precision: str = "auto"
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.method not in (None, *METHODS):
            raise UsageError(f"{self.method} is not one of {', '.join(METHODS)}")
        if self.size not in (None, *SIZES):
            raise UsageError(f"{self.size} is not one of {', '.join(SIZES)}")
        if self.minutes is not None and self.steps is not None:
            raise UsageError("give --minutes or --steps, not both")
        if not all(0 < x < math.inf for x in (self.minutes, self.steps) if x is not None):
            raise UsageError("--minutes and --steps must be above 0")
        if self.seed < 0:
            raise UsageError("--seed cannot be negative")
        if self.out and Path(self.out).suffix != ".safetensors":
            raise UsageError(f"{self.out}: the weights' name must end in .safetensors")
        validation = [Path(self.val, part) for part in ("input", "reference")] if self.val else []
        for path in (self.images, self.pairs, *validation):
            if path is not None:
                require_existing(path)


@dataclass(frozen=True)
class Files:
    weights: Path

    @classmethod
    def of(cls, request: TrainingRequest, method: str) -> Files:
        """Refuses now, not after the training, to replace an earlier run's work."""
        images = Path(os.path.abspath(request.images))
        name = images.name if images.is_dir() else images.stem
        files = cls(Path(request.out or f"{name}-{method}.safetensors"))
        if not os.access(files.weights.parent, os.W_OK):
            raise UsageError(f"{files.weights.parent}: no such folder, or it is read-only")
        if request.resume and not files.checkpoint.exists():
            raise UsageError(f"nothing to resume: there is no {files.checkpoint}")
        if not request.resume and not request.overwrite:
            if files.checkpoint.exists():
                raise UsageError(
                    f"{files.checkpoint} is an unfinished run: --resume or --overwrite"
                )
            for path in (files.weights, files.report):
                if path.exists():
                    raise UsageError(f"{path} exists: choose another --out, or --overwrite")
        return files

    @property
    def checkpoint(self) -> Path:
        return self.weights.with_suffix(".checkpoint")

    @property
    def report(self) -> Path:
        return self.weights.with_suffix(".report.png")
