"""What became of one photo."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from lowlight_cli.errors import LowlightError


class Status(StrEnum):
    WRITTEN = "written"
    PLANNED = "planned"  # a dry run's stand-in for WRITTEN
    SKIPPED = "skipped"
    REFUSED = "refused"
    FAILED = "failed"


class RefusedError(LowlightError):
    """Writing the output would destroy a file that must be kept."""


@dataclass(frozen=True, slots=True)
class Outcome:
    source: Path
    outputs: tuple[Path, ...]  # the main output, then any side outputs
    status: Status
    cause: str | None = None
    seconds: float = 0.0
    pixels: int = 0
    notes: tuple[str, ...] = ()
    trace: str | None = None  # text, because a live traceback would keep the pixels in memory


def cause_of(error: BaseException) -> str:
    """One line that says what went wrong, whatever was raised."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    first_line = str(error).strip().partition("\n")[0]
    if isinstance(error, LowlightError | OSError):
        return first_line
    return f"unexpected {type(error).__name__}: {first_line} (--debug shows where)"
