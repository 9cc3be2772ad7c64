"""A training run's state as one safetensors file."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from lowlight_cli.errors import LowlightError
from lowlight_cli.weights.format import write_atomically

FORMAT_NAME = "lowlight-checkpoint"
FORMAT_VERSION = 1


def save_checkpoint(path: Path, state: dict[str, Tensor], settings: dict[str, Any]) -> None:
    metadata = {
        "format": FORMAT_NAME,
        "format_version": str(FORMAT_VERSION),
        "settings": json.dumps(settings),
    }
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in state.items()}
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def load_checkpoint(path: Path, settings: dict[str, Any]) -> dict[str, Tensor]:
    """Refuses the checkpoint of a run whose `settings` were different."""
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
    except SafetensorError as error:
        raise LowlightError(f"{path}: truncated, or not a checkpoint") from error
    if metadata.get("format") != FORMAT_NAME:
        raise LowlightError(f"{path}: not a lowlight checkpoint")
    if int(metadata["format_version"]) > FORMAT_VERSION:
        raise LowlightError(f"{path}: written by a newer lowlight; upgrade to resume it")
    saved, wanted = json.loads(metadata["settings"]), json.loads(json.dumps(settings))
    if changed := [name for name in wanted if saved.get(name) != wanted[name]]:
        raise LowlightError(f"{path}: that run differed in {', '.join(changed)}")
    return safetensors.torch.load_file(path)
