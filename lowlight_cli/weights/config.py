"""Read a model's config from JSON that anyone may have written."""

import dataclasses
from typing import Any, get_args, get_origin, get_type_hints

from lowlight_cli.errors import LowlightError
from lowlight_cli.methods import SIZES
from lowlight_cli.models.catalogue import Config, preset

_LARGEST_NUMBER = 1024
# These cost memory or time out of all proportion to the parameters they add.
_LARGEST_BY_NAME = {
    "blocks": 16,
    "cell": 8,
    "depths": 16,
    "grid": 256,
    "multiple": 256,
    "rotations": 16,
}
_LONGEST_TUPLE = 8
_LONGEST_TEXT = 64


def parse_config(method: str, fields: object) -> Config:
    config: Config = _parse(type(preset(method, SIZES[0])), fields, "config")
    if config.method != method:
        raise LowlightError(f"its config is not for {method}")
    return config


def _parse(kind: Any, value: object, name: str) -> Any:
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _parse_dataclass(kind, value)
    if get_origin(kind) is tuple and isinstance(value, list):
        return _parse_tuple(get_args(kind), value, name)
    if kind is float and isinstance(value, int | float) and abs(value) <= _LARGEST_NUMBER:
        return value
    if kind is int and type(value) is int:
        return _bounded(value, name)
    if kind is str and isinstance(value, str) and len(value) <= _LONGEST_TEXT:
        return value
    if kind is bool and isinstance(value, bool):
        return value
    raise _invalid(name)


def _parse_dataclass(kind: Any, fields: dict[str, object]) -> Any:
    hints = get_type_hints(kind)
    try:
        parsed = kind(**{name: _parse(hints[name], value, name) for name, value in fields.items()})
        _bounded(getattr(parsed, "multiple", 1), "multiple")
    except (KeyError, TypeError, ValueError) as error:
        raise LowlightError("its config does not fit this version of lowlight") from error
    return parsed


def _parse_tuple(kinds: tuple[Any, ...], values: list[object], name: str) -> tuple[Any, ...]:
    if kinds[-1] is Ellipsis:
        kinds = kinds[:1] * _bounded(len(values), f"length of {name}", _LONGEST_TUPLE)
    if len(kinds) != len(values):
        raise _invalid(name)
    return tuple(_parse(kind, value, name) for kind, value in zip(kinds, values, strict=True))


def _bounded(number: int, name: str, largest: int = _LARGEST_NUMBER) -> int:
    largest = _LARGEST_BY_NAME.get(name, largest)
    if not 0 <= number <= largest:
        raise LowlightError(f"its config asks for an absurd size ({name} must be 0 to {largest})")
    return number


def _invalid(name: str) -> LowlightError:
    return LowlightError(f"its config has an invalid value for {name}")
