"""One file for a Python caller, under the same protections as a batch."""

import os
from pathlib import Path

from lowlight_cli.batch.outcome import Outcome
from lowlight_cli.batch.plan import Plan
from lowlight_cli.batch.restorer import Restorer
from lowlight_cli.batch.run import Batch
from lowlight_cli.batch.task import Settings, Task
from lowlight_cli.errors import LowlightError, UsageError


class _Silent:
    outcome: Outcome

    def begin(self, stage: str, photo_count: int) -> None:
        pass

    def reach(self, photos_done: float) -> None:
        pass

    def record(self, outcome: Outcome) -> None:
        self.outcome = outcome


def restore_file(
    restorer: Restorer, source: str | os.PathLike[str], destination: str | os.PathLike[str]
) -> Path:
    """Where the result is. `destination` is a folder or a file name."""
    if os.path.isdir(source):
        raise UsageError(f"{source} is a folder; pass one photo at a time")
    observer = _Silent()
    Batch(
        Task(Plan(Path(source), os.fspath(destination), None), restorer, Settings()), observer
    ).run()
    if observer.outcome.cause:
        raise LowlightError(f"{source}: {observer.outcome.cause}")
    return observer.outcome.outputs[0]
