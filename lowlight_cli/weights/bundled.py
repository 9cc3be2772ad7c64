"""The weights that ship with the program. Cheap to import."""

from pathlib import Path

from lowlight_cli.methods import METHODS

SUFFIX = ".safetensors"
MODEL_CARD = "README.md"

# A wheel carries the checkout's top-level weights/ inside this package.
_PACKAGED = Path(__file__).resolve().with_name("files")
FOLDER = _PACKAGED if _PACKAGED.is_dir() else _PACKAGED.parents[2] / "weights"


def file_name(method: str) -> str:
    return method + SUFFIX


def bundled_weights() -> dict[str, Path]:
    paths = {method: FOLDER / file_name(method) for method in METHODS}
    return {method: path for method, path in paths.items() if path.is_file()}


def bundled_card() -> str:
    return (FOLDER / MODEL_CARD).read_text("utf-8")
