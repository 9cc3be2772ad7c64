"""How a batch says what it is doing."""

from typing import Protocol

from lowlight_cli.batch.outcome import Outcome


class Observer(Protocol):
    """Called only on the thread that runs the batch."""

    def begin(self, stage: str, photo_count: int) -> None: ...

    def reach(self, photos_done: float) -> None:
        """Progress in the current stage, counting the parts done of the photos under way."""

    def record(self, outcome: Outcome) -> None: ...
