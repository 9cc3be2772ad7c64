"""Decide which files each photo is written to. Nothing here writes or decodes."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from lowlight_cli.batch.aliases import FileSet
from lowlight_cli.batch.find import find_images
from lowlight_cli.batch.outcome import Outcome, RefusedError, Status, cause_of
from lowlight_cli.errors import UsageError, require_existing
from lowlight_cli.imaging.formats import format_of_suffix, is_image_name, output_suffix

# An output's role is one of these two, or the name of a layer.
RESULT = "result"
COMPARISON = "compare"

COMPARISON_FORMAT = "png"  # lossless, since the sheet's crops are there to be inspected


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    outputs: dict[str, Path]  # by role, RESULT first; all in one folder

    @property
    def result(self) -> Path:
        return self.outputs[RESULT]


class Plan:
    """The photos in SRC (None: directly in the current folder) and their places in DST.

    DST is text, because a trailing slash marks a folder.
    """

    def __init__(self, source: Path | None, destination: str, format: str | None) -> None:
        self.format = format
        self.passed_over = 0
        self.unreadable_folders: list[Outcome] = []
        self.destination = Path(destination)
        self.names_file = _names_a_file(destination)
        if not self.names_file and self.destination.is_file():
            raise UsageError(f"{destination} is neither a folder nor the name of an image")
        if source is None or source.is_dir():
            self._root = source or Path()
            self.sources = self._search(recursive=source is not None)
            self._input_folders = FileSet({self._root, *(path.parent for path in self.sources)})
        elif source.is_file():
            self._root = source.parent
            self.sources = [source]
            self._input_folders = FileSet([])
        else:
            require_existing(source)
            raise UsageError(f"{source} is neither a photo nor a folder")
        if self.names_file:
            self.format = _format_of_file(self.destination, format)
        self.inputs = FileSet(self.sources)

    def jobs(self, side_roles: Sequence[str]) -> list[Job]:
        """One job a photo, in an order that every process agrees on."""
        wanted = [self._wanted_result(source) for source in self.sources]
        names = _Names(wanted)
        # Results are named first, so that asking for side outputs never renames one.
        jobs = [
            Job(source, {RESULT: names.for_result(path, source)})
            for source, path in zip(self.sources, wanted, strict=True)
        ]
        for job in jobs:
            for role in side_roles:
                suffix = f".{COMPARISON_FORMAT}" if role == COMPARISON else job.result.suffix
                job.outputs[role] = names.unused(job.result.with_suffix(f".{role}{suffix}"))
        return jobs

    def protect_inputs(self, output: Path) -> None:
        if output in self.inputs:
            raise RefusedError(f"{output} is an input, and inputs are never overwritten")
        if output.parent in self._input_folders:
            raise RefusedError(f"{output} would land among the inputs")

    def _search(self, recursive: bool) -> list[Path]:
        if self.names_file:
            raise UsageError(f"a folder of photos needs an output folder, not {self.destination}")
        if self.destination in FileSet([self._root]):
            raise UsageError(f"{self.destination} is the input folder; choose another for output")

        def pass_over(_: Path) -> None:
            self.passed_over += 1

        def fail(folder: Path, error: OSError) -> None:
            self.unreadable_folders.append(Outcome(folder, (), Status.FAILED, cause_of(error)))

        found = find_images(
            self._root,
            recursive=recursive,
            exclude=self.destination,
            on_passed_over=pass_over,
            on_unreadable=fail,
        )
        sources = list(found)
        if not sources and not self.unreadable_folders:
            hint = "" if recursive else "; give . as SRC to search its subfolders"
            raise UsageError(f"no photos in {self._root.absolute()}{hint}")
        return sources

    def _wanted_result(self, source: Path) -> Path:
        if self.names_file:
            return self.destination
        *folders, _ = source.parts[len(self._root.parts) :]
        return self.destination.joinpath(*folders, source.stem + output_suffix(source, self.format))


class _Names:
    """Hands out paths that stay distinct on disks that ignore case and Unicode form."""

    def __init__(self, wanted: Sequence[Path]) -> None:
        folders = {path.parent for path in wanted}
        self._taken = {_folded(path) for folder in folders for path in (folder, *folder.parents)}
        self._demand = Counter(map(_folded, wanted))

    def for_result(self, wanted: Path, source: Path) -> Path:
        is_converted = wanted.suffix != source.suffix
        if is_converted and self._demand[_folded(wanted)] > 1:
            return self.unused(wanted.with_stem(f"{wanted.stem}-{source.suffix[1:]}"))
        return wanted if self._take(wanted) else self.unused(wanted)

    def unused(self, path: Path) -> Path:
        """`path` or a numbered variant, leaving alone every name that a photo asks for."""
        numbered: Iterator[Path] = (path.with_stem(f"{path.stem}-{n}") for n in count(2))
        free = (each for each in chain([path], numbered) if _folded(each) not in self._demand)
        return next(filter(self._take, free))

    def _take(self, path: Path) -> bool:
        name = _folded(path)
        is_free = name not in self._taken
        self._taken.add(name)
        return is_free


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFC", str(path)).casefold()


def _names_a_file(destination: str) -> bool:
    path = Path(destination)
    return is_image_name(path) and not destination.endswith(("/", os.sep)) and not path.is_dir()


def _format_of_file(path: Path, asked: str | None) -> str:
    format = format_of_suffix(path.suffix)
    if format is None:
        raise UsageError(f"cannot write {path.suffix} files")
    if asked not in (None, format):
        raise UsageError(f"--format {asked} contradicts the name {path}")
    return format
