"""The weights that ship with the program. Cheap to import."""

from pathlib import Path

from lowlight_cli.methods import METHODS

SUFFIX = ".safetensors"
MODEL_CARD = "README.md"


def file_name(method: str) -> str:
    return method + SUFFIX


def bundled_folder() -> Path:
    """A wheel carries the checkout's top-level weights/ inside this package."""
    package = Path(__file__).resolve().parent
    packaged = package / "files"
    return packaged if packaged.is_dir() else package.parents[1] / "weights"


def bundled_weights() -> dict[str, Path]:
    folder = bundled_folder()
    paths = {method: folder / file_name(method) for method in METHODS}
    return {method: path for method, path in paths.items() if path.is_file()}
