"""Recognise a file under another name: a link, a second mount, another letter case."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


class FileSet:
    """Files or folders, found again under any alias."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._identities = {identity for path in paths for identity in _identities(path)}

    def __contains__(self, path: Path) -> bool:
        return not self._identities.isdisjoint(_identities(path))


def is_within(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies below it."""
    folders, real = FileSet([folder]), real_path(path)
    return any(ancestor in folders for ancestor in (real, *real.parents))


def _identities(path: Path) -> list[str | int]:
    # Only the inode reveals a hard link; only the path works on shares that number no inodes.
    identities: list[str | int] = [os.path.normcase(os.path.realpath(path))]
    with suppress(OSError):
        status = path.stat()
        if status.st_ino:
            identities.append(status.st_dev << 128 | status.st_ino)
    return identities
