"""A model as one safetensors file, with everything needed to rebuild it in the metadata."""

import json
import math
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from lowlight_cli.errors import LowlightError
from lowlight_cli.methods import ENHANCER, METHODS, SIZES
from lowlight_cli.models.catalogue import Config, build_model, preset
from lowlight_cli.models.contract import Model
from lowlight_cli.weights.config import parse_config

FORMAT_NAME = "lowlight"
FORMAT_VERSION = 1

_MOST_PARAMETERS = 100_000_000
_STORED_TYPES = ("F32", "F16")


@dataclass(frozen=True)
class WeightsInfo:
    config: Config
    recipe: dict[str, Any]
    credit: str
    shapes: dict[str, tuple[int, ...]]

    @property
    def method(self) -> str:
        return self.config.method

    @property
    def architecture(self) -> str:
        return "DEnet" if self.method == ENHANCER else "AdaReNet"

    @property
    def size(self) -> str | None:
        """The name of the preset that the config equals, if any."""
        return next((size for size in SIZES if preset(self.method, size) == self.config), None)

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())


def save_weights(
    path: str | Path, model: Model, *, recipe: dict[str, Any], credit: str, half: bool = False
) -> None:
    """Write atomically. `half` stores the matrices, which are nearly all of the file, as fp16."""
    tensors = {
        name: tensor.to("cpu", torch.float16 if half and tensor.ndim > 1 else torch.float32)
        .contiguous()
        .clone()  # safetensors refuses tensors that share memory
        for name, tensor in model.state_dict().items()
    }
    info = WeightsInfo(model.config, recipe, credit, _shapes(tensors))
    with _naming(path):
        _require_finite(tensors)
    write_atomically(Path(path), _serialise(tensors, info))


def with_header(path: Path, info: WeightsInfo) -> bytes:
    """The bytes of a file's own tensors under other metadata."""
    return _serialise(safetensors.torch.load_file(path), info)


def read_header(path: str | Path) -> WeightsInfo:
    with _opened(path) as file:
        return _parse_header(file)


def load_weights(path: str | Path) -> Model:
    """The model in fp32 on the CPU, ready to train."""
    with _opened(path) as file:
        info = _parse_header(file)
        # Presets are known to be small, and the meta device takes seconds to import.
        if info.size is None:
            with torch.device("meta"):
                _build_matching(info)
        model = _build_matching(info)
        tensors = {name: file.get_tensor(name) for name in info.shapes}
        _require_finite(tensors)
        model.load_state_dict(tensors)
    return model


def _serialise(tensors: dict[str, Tensor], info: WeightsInfo) -> bytes:
    metadata = {
        "format": FORMAT_NAME,
        "format_version": str(FORMAT_VERSION),
        "architecture": info.architecture,
        "method": info.method,
        "config": json.dumps(asdict(info.config)),
        "recipe": json.dumps(info.recipe),
        "credit": info.credit,
    }
    return safetensors.torch.save(tensors, metadata)


def write_atomically(path: Path, content: bytes) -> None:
    # Not tempfile, whose files only their owner can read.
    staged = path.with_name(f".lowlight-{secrets.token_hex(8)}.part")
    try:
        with staged.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    except OSError as error:
        raise LowlightError(f"{path}: cannot write it ({error.strerror})") from error
    finally:
        staged.unlink(missing_ok=True)


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except LowlightError as error:
        raise LowlightError(f"{path}: {error}") from error


@contextmanager
def _opened(path: str | Path) -> Iterator[Any]:
    with _naming(path):
        try:
            open(path, "rb").close()  # safetensors reports every failure to open as "not found"
            with safe_open(path, "pt") as file:
                yield file
        except OSError as error:
            raise LowlightError(f"cannot read it ({error.strerror or error})") from error
        except SafetensorError as error:
            raise LowlightError(
                "truncated, or not a safetensors file (.pt and .pth pickles are never loaded)"
            ) from error


def _parse_header(file: Any) -> WeightsInfo:
    metadata = file.metadata() or {}
    if metadata.get("format") != FORMAT_NAME:
        raise LowlightError("not a lowlight model")
    try:
        info = _parse_metadata(metadata, file)
    except (KeyError, ValueError, RecursionError) as error:
        raise LowlightError("its metadata is damaged") from error
    if info.parameter_count > _MOST_PARAMETERS:
        raise LowlightError(f"an absurd size: {info.parameter_count:,} parameters")
    return info


def _parse_metadata(metadata: dict[str, str], file: Any) -> WeightsInfo:
    version = int(metadata["format_version"])
    if version > FORMAT_VERSION:
        raise LowlightError(f"written in a newer format (version {version}); upgrade lowlight")
    method = metadata["method"]
    if method not in METHODS:
        raise LowlightError(f"made for a method that this lowlight does not know, {method[:40]!r}")
    recipe = json.loads(metadata["recipe"])
    if not isinstance(recipe, dict):
        raise ValueError("the recipe is not a JSON object")
    slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    if any(part.get_dtype() not in _STORED_TYPES for part in slices.values()):
        raise LowlightError("its tensors are neither fp32 nor fp16")
    shapes = {name: tuple(part.get_shape()) for name, part in slices.items()}
    config = parse_config(method, json.loads(metadata["config"]))
    return WeightsInfo(config, recipe, metadata["credit"], shapes)


def _build_matching(info: WeightsInfo) -> Model:
    try:
        with torch.random.fork_rng(devices=[]):  # loading must not move the caller's generator
            model = build_model(info.config)
    except (ArithmeticError, LookupError, RuntimeError, ValueError) as error:
        raise LowlightError("its config describes no working network") from error
    if _shapes(model.state_dict()) != info.shapes:
        raise LowlightError("its tensors do not match its config")
    return model


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def _require_finite(tensors: Mapping[str, Tensor]) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise LowlightError("some weights are NaN or infinite")
