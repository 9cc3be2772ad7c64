"""From what the user typed, a method's name, a file or a Hub address, to a file and its model."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from lowlight_cli.errors import LowlightError, UsageError
from lowlight_cli.methods import ENHANCER, METHODS
from lowlight_cli.weights.bundled import bundled_weights

if TYPE_CHECKING:
    from lowlight_cli.models.contract import Model

Task = Literal["enhance", "denoise"]


def task_of(method: str) -> Task:
    return "enhance" if method == ENHANCER else "denoise"


def resolve_weights(spec: str | Path) -> Path:
    if isinstance(spec, str) and spec in METHODS:
        if path := bundled_weights().get(spec):
            return path
        raise LowlightError(f"this installation has no bundled weights for {spec}")
    path = Path(spec).expanduser()
    if not path.is_file():
        raise UsageError(f"{spec}: no such weights file or bundled name ({', '.join(METHODS)})")
    return path


def load_for(spec: str | Path, task: Task) -> "tuple[Model, Path]":
    from lowlight_cli.weights.format import load_weights

    path = resolve_weights(spec)
    model = load_weights(path)
    method = model.config.method
    if task_of(method) != task:
        raise UsageError(f"{spec}: {method} weights are for `{task_of(method)}`, not `{task}`")
    return model, path
