"""Flat photos that are told apart by their level."""

import json
from pathlib import Path

from PIL import Image


def photo(path, level=10, size=(16, 12)):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (level,) * 3).save(path)
    return Path(path)


def level(path):
    with Image.open(path) as image:
        return image.convert("RGB").getpixel((0, 0))[0]


def visible_files(folder):
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return sorted(path.as_posix() for path in paths if ".lowlight" not in path.parts)


def levels(folder):
    return {name: level(Path(folder, name)) for name in visible_files(folder)}


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def statuses(text):
    return {Path(line["input"]).name: line["status"] for line in json_lines(text)}
