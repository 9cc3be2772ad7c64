"""What each output was made from, kept in a hidden folder beside it.

A record is replaced just before its output, and describes both the new file and the one still
in place. Wherever a run is killed, the file on disk is therefore recognised for what it is.
"""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from lowlight_cli.errors import LowlightError

STATE_FOLDER = ".lowlight"
_RECORD_VERSION = 1


class Source:
    """An input as it is now. Its content is read only when size and times leave doubt."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        self.path = str(path.absolute())
        # The change time gives away an edit that put the modification time back.
        self.stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    @cached_property
    def digest(self) -> str:
        return _digest(Path(self.path))

    def pin(self) -> None:
        """Call once the file is decoded, so that its receipt describes what was decoded."""
        _ = self.digest
        if _stamp(Path(self.path)) != self.stamp[:2]:
            raise LowlightError("the file changed while it was being read")


@dataclass(frozen=True)
class Receipt:
    """One file that we wrote."""

    recipe: str  # stands for the weights and settings
    source: str
    source_stamp: list[int]
    source_digest: str
    stamp: list[int]
    digest: str

    def is_from(self, source: Source) -> bool:
        is_untouched = (self.source, self.source_stamp) == (source.path, source.stamp)
        return is_untouched or self.source_digest == source.digest


class Record:
    """The receipts for one output path."""

    def __init__(self, output: Path) -> None:
        self._output = output
        self._path = output.parent / STATE_FOLDER / f"{state_name(output)}.json"
        self.receipts = self._load()

    def is_current(self, source: Source, recipe: str) -> bool:
        """Whether the file on disk is ours, made from this input by this recipe."""
        wanted = [each for each in self.receipts if each.recipe == recipe and each.is_from(source)]
        if not wanted or not self._output.is_file():
            return False
        stamp = _stamp(self._output)
        stamped = [each for each in self.receipts if each.stamp == stamp]
        return (stamped[0] if len(stamped) == 1 else self.verified_receipt) in wanted

    @cached_property
    def verified_receipt(self) -> Receipt | None:
        """The receipt that the content on disk matches: None if it is missing or not ours."""
        if not self.receipts or not self._output.is_file():
            return None
        digest = _digest(self._output)
        return next((each for each in self.receipts if each.digest == digest), None)

    def publish(
        self, staged: Path, source: Source, recipe: str, new_scratch_file: Callable[[], Path]
    ) -> None:
        """Move a finished file into the output's place."""
        _flush_to_disk(staged)
        new = Receipt(
            recipe, source.path, source.stamp, source.digest, _stamp(staged), _digest(staged)
        )
        receipts = [asdict(each) for each in (new, self.verified_receipt) if each]
        staged_record = new_scratch_file()
        staged_record.write_text(json.dumps({"version": _RECORD_VERSION, "receipts": receipts}))
        _flush_to_disk(staged_record)
        staged_record.replace(self._path)
        staged.replace(self._output)

    def _load(self) -> list[Receipt]:
        """A record that cannot be understood vouches for nothing."""
        try:
            record = json.loads(self._path.read_bytes())
            if record["version"] == _RECORD_VERSION:
                return [Receipt(**fields) for fields in record["receipts"]]
        except OSError, ValueError, TypeError, KeyError:
            pass
        return []


def state_name(output: Path) -> str:
    """A name that is short and legal on any disk, and that no photo viewer takes for a photo."""
    return hashlib.sha256(os.fsencode(output.name)).hexdigest()[:32]


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _flush_to_disk(path: Path) -> None:
    """A power cut must not leave an empty file, and a share may only now say that it is full."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
