"""The `info` command."""

import platform
from collections.abc import Iterator
lazy from importlib import metadata

from lowlight_cli.cli.console import show
from lowlight_cli.cli.failure import reported_errors
from lowlight_cli.cli.options import Debug
lazy from lowlight_cli.inference.device import available_devices, choose_device, choose_precision
lazy from lowlight_cli.weights.bundled import bundled_weights

_DISTRIBUTION = "lowlight-cli"
_LIBRARIES = (
    "torch",
    "ncnn",
    "numpy",
    "pillow",
    "opencv-python-headless",
    "tifffile",
    "imagecodecs",
    "safetensors",
    "huggingface-hub",
)
_EXTRAS = {"heic": "pillow-heif", "raw": "rawpy"}
_NOT_INSTALLED = "not installed"


def info(debug: Debug = False) -> None:
    """Show versions, devices, extras and bundled weights."""
    with reported_errors(debug):
        sections = {
            "Versions": _versions(),
            "Devices": _devices(),
            "Extras": _extras(),
            "Bundled weights": _weights(),
        }
        for title, rows in sections.items():
            show(title)
            for name, value in rows:
                show(f"  {name:24}{value}")


def installed_version(distribution: str = _DISTRIBUTION) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return _NOT_INSTALLED


def _versions() -> Iterator[tuple[str, str]]:
    yield "lowlight", installed_version()
    yield "python", f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    for library in _LIBRARIES:
        yield library, installed_version(library)


def _devices() -> Iterator[tuple[str, str]]:
    default = choose_device("auto")
    for name in available_devices():
        device = choose_device(name)
        precision = choose_precision("auto", device)
        yield name, f"{precision} (the default device)" if device == default else precision


def _extras() -> Iterator[tuple[str, str]]:
    for extra, library in _EXTRAS.items():
        version = installed_version(library)
        if version == _NOT_INSTALLED:
            yield extra, f'{_NOT_INSTALLED}: pip install "{_DISTRIBUTION}[{extra}]"'
        else:
            yield extra, f"{library} {version}"


def _weights() -> Iterator[tuple[str, str]]:
    for name, path in bundled_weights().items():
        yield name, f"{path.stat().st_size / 1e6:.1f} MB  {path}"
