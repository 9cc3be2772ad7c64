"""From what the user typed, a method's name, a file or a Hub address, to a file and its model."""

import os
from pathlib import Path
from typing import Literal

from lowlight_cli.errors import LowlightError, UsageError, require_existing
from lowlight_cli.methods import DEFAULT_DENOISER, ENHANCER, METHODS
from lowlight_cli.weights.bundled import bundled_weights, file_name
lazy from lowlight_cli.models.contract import Model
lazy from lowlight_cli.weights.download import download_one
lazy from lowlight_cli.weights.format import load_weights

Task = Literal["enhance", "denoise"]

HUB_SCHEME = "hf://"
HUB_REPO_VARIABLE = "LOWLIGHT_HUB_REPO"


def task_of(method: str) -> Task:
    return "enhance" if method == ENHANCER else "denoise"


def as_hub_address(text: str) -> str:
    return HUB_SCHEME + text.removeprefix(HUB_SCHEME).rstrip("/")


def configured_repo() -> str | None:
    repo = os.environ.get(HUB_REPO_VARIABLE)
    return as_hub_address(repo) if repo else None


def hub_address(spec: str | Path) -> str | None:
    """Where on the Hub the weights are, if that is where they are. A `Path` is always a file."""
    if isinstance(spec, Path):
        return None
    if spec in METHODS and (repo := configured_repo()):
        return f"{repo}/{file_name(spec)}"
    return spec if spec.startswith(HUB_SCHEME) else None


def local_weights(spec: str | Path) -> Path:
    if isinstance(spec, str) and spec in METHODS:
        if path := bundled_weights().get(spec):
            return path
        raise LowlightError(f"this installation has no bundled weights for {spec}")
    path = Path(spec).expanduser()
    require_existing(path, f"weights file or bundled name ({', '.join(METHODS)})")
    if not path.is_file():
        raise UsageError(f"{spec} is not a weights file")
    return path


def resolve_weights(spec: str | Path, default_method: str | None = None) -> Path:
    """`default_method` picks the file when a Hub address names a repo that holds several."""
    address = hub_address(spec)
    if address is None:
        return local_weights(spec)
    return download_one(address, file_name(default_method) if default_method else None)


def load_for(spec: str | Path, task: Task) -> tuple[Model, Path]:
    path = resolve_weights(spec, ENHANCER if task == "enhance" else DEFAULT_DENOISER)
    model = load_weights(path)
    method = model.config.method
    if task_of(method) != task:
        raise UsageError(f"{spec}: {method} weights are for `{task_of(method)}`, not `{task}`")
    return model, path
