"""Walk a folder for its photos."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from lowlight_cli.batch.aliases import is_within, real_path
from lowlight_cli.imaging.formats import is_image_name

_DIGITS = re.compile(r"([0-9]+)")
# Hidden by their systems without a leading dot: bins, indexes and a NAS's thumbnails.
_SYSTEM_FOLDERS = {"$recycle.bin", "system volume information", "lost+found", "@eadir", "#recycle"}


def find_images(
    folder: Path,
    *,
    recursive: bool = True,
    exclude: Path | None = None,
    on_passed_over: Callable[[Path], None] = lambda path: None,
    on_unreadable: Callable[[Path, OSError], None] = lambda path, error: None,
) -> Iterator[Path]:
    """Each folder's images in natural name order, then its subfolders'. Links are followed.

    `exclude` is a folder to stay out of, under any name; it need not exist yet.
    """

    def walk(current: Path, real_parents: tuple[Path, ...]) -> Iterator[Path]:
        try:
            names = sorted(os.listdir(current), key=natural_order)
        except OSError as error:
            on_unreadable(current, error)
            return
        real_parents += (real_path(current),)
        subfolders = []
        for name in names:
            path = current / name
            if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
                on_passed_over(path)
            elif is_image_name(path) and _is_file_or_broken_link(path):
                yield path
            elif os.path.isdir(path):
                subfolders.append(path)
            else:
                on_passed_over(path)
        for path in subfolders if recursive else ():
            real = real_path(path)
            leads_back_up = any(parent.is_relative_to(real) for parent in real_parents)
            if not leads_back_up and not is_excluded(real):
                yield from walk(path, real_parents)

    def is_excluded(real: Path) -> bool:
        # An excluded folder that holds the whole search cannot be stayed out of.
        return exclude is not None and is_within(real, exclude) and not is_within(folder, exclude)

    return walk(folder, ())


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame9 before frame10."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _is_file_or_broken_link(path: Path) -> bool:
    """A broken link is a photo gone missing, which should fail by name; a pipe would hang."""
    return os.path.isfile(path) or not os.path.exists(path)
