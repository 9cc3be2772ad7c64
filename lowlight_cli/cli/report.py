"""Show a batch's progress and what came of it."""

import sys
import time
from collections import Counter
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from lowlight_cli.batch.outcome import Outcome, Status
from lowlight_cli.batch.shard import Shard
from lowlight_cli.cli.console import counted, say, show, show_json

_BAR_FORMAT = "{l_bar}{bar}| {n:.1f}/{total} [{elapsed}<{remaining}, {rate_fmt}{postfix}]"
_BAR_DELAY_SECONDS = 0.3  # a stage that is over at once shows no bar
_TALLY_WORDS = {Status.PLANNED: "to write", Status.SKIPPED: "already done"}


class Report:
    def __init__(self, shard: Shard, *, as_json: bool, dry_run: bool, debug: bool) -> None:
        self.failures: list[str] = []
        self._shard = shard
        self._as_json = as_json
        self._dry_run = dry_run
        self._debug = debug
        self._tally: Counter[Status] = Counter()
        self._notes_said: set[str] = set()
        self._pixels = 0
        self._started = self._stage_started = time.perf_counter()
        self._bar: tqdm[NoReturn] = tqdm(disable=True)

    def announce(self, model: str, photo_count: int, destination: Path) -> None:
        shard = self._shard
        rank = f" (rank {shard.rank} of {shard.world_size})" if shard.world_size > 1 else ""
        say(f"{model}{rank}: {counted(photo_count, 'photo')} -> {destination}")

    def begin(self, stage: str, photo_count: int) -> None:
        self.close_bar()
        self._stage_started = time.perf_counter()
        self._bar = tqdm(
            desc=stage,
            total=photo_count,
            unit="photo",
            bar_format=_BAR_FORMAT,
            disable=not (photo_count and sys.stderr.isatty()),
            delay=_BAR_DELAY_SECONDS,
            leave=False,
            miniters=0,
            smoothing=0,
            dynamic_ncols=True,
            position=self._shard.local_rank,
        )

    def reach(self, photos_done: float) -> None:
        self._bar.update(photos_done - self._bar.n)

    def record(self, outcome: Outcome) -> None:
        self._tally[outcome.status] += 1
        if outcome.cause:
            self.failures.append(f"{outcome.status}: {outcome.source}: {outcome.cause}")
        if outcome.status is not Status.SKIPPED:
            self._pixels += outcome.pixels
            self._bar.set_postfix_str(self._running_figures(), refresh=False)
        if self._debug and outcome.trace:
            self._bar.write(outcome.trace, file=sys.stderr, end="")
        for note in outcome.notes:
            if note not in self._notes_said:
                self._notes_said.add(note)
                self._bar.clear()
                say(f"note: {outcome.source}: {note}")
        if sys.stdout.isatty() and (self._as_json or self._dry_run):
            self._bar.clear()
        if self._as_json:
            show_json(_as_fields(outcome))
        elif self._dry_run:
            show(_as_rehearsal(outcome))

    def close_bar(self) -> None:
        self._bar.close()

    def summarise(self, passed_over: int) -> None:
        for failure in self.failures:
            say(failure)
        parts = [
            f"{self._tally[status]} {_TALLY_WORDS.get(status, status)}"
            for status in Status
            if self._tally[status]
        ] or ["0 written"]
        if passed_over and self._shard.rank == 0:
            parts.append(f"{passed_over} passed over (hidden or not photos)")
        say(f"{', '.join(parts)}; {time.perf_counter() - self._started:.1f} s")

    def _running_figures(self) -> str:
        speed = f"{self._pixels / 1e6 / (time.perf_counter() - self._stage_started):.1f} MP/s"
        return f"{speed}, {len(self.failures)} failed" if self.failures else speed


def _as_fields(outcome: Outcome) -> dict[str, object]:
    outputs = [str(path) for path in outcome.outputs]
    return {
        "input": str(outcome.source),
        "output": outputs[0] if outputs else None,
        "side_outputs": outputs[1:],
        "status": outcome.status,
        "cause": outcome.cause,
        "notes": outcome.notes,
        "seconds": round(outcome.seconds, 3),
    }


def _as_rehearsal(outcome: Outcome) -> str:
    if outcome.cause:
        verb = "refuse" if outcome.status is Status.REFUSED else "fail"
        return f"{verb:6} {outcome.source}: {outcome.cause}"
    verb = "skip" if outcome.status is Status.SKIPPED else "write"
    return f"{verb:6} {outcome.source} -> {', '.join(map(str, outcome.outputs))}"
