"""Overlap decoding, computing and encoding, with a bound on the bytes of pixels in memory.

Each photo makes its whole trip on one worker thread. One photo at a time is decoded, one is
computed, on a thread kept for that, and any number are encoded.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice

from lowlight_cli.imaging.picture import Picture

# Room for a 24 MP photo in each stage. A photo that needs more makes its trip alone.
BYTES_IN_FLIGHT = 450_000_000

_WORKERS = min(max(3, os.process_cpu_count() or 1), 12)
_SECONDS_BETWEEN_REPORTS = 0.2


class Stopped(BaseException):
    """Abandons a trip. Like KeyboardInterrupt, it is not a failure of the photo."""


class _Stages:
    """What the trips share."""

    def __init__(self, stop: threading.Event, computer: ThreadPoolExecutor) -> None:
        self.stop = stop
        self.computer = computer
        self.decoder = threading.Lock()
        self.memory = threading.Condition()
        self.bytes_held = 0
        self.bytes_expected = 0  # a photo's size is unknown until decoded: expect the last one's

    def has_room(self) -> bool:
        return not self.bytes_held or self.bytes_held + self.bytes_expected <= BYTES_IN_FLIGHT


class Trip:
    """One photo's way through the stages."""

    def __init__(self, stages: _Stages) -> None:
        self.fraction = 0.0
        self.seconds = 0.0  # of work, without the waits between stages
        self._stages = stages
        self._bytes_held = 0

    def decode(self, read: Callable[[], Picture], copies: int) -> Picture:
        """Read when there is room, and hold room for `copies` pictures of that size."""
        stages = self._stages
        with stages.decoder:
            with stages.memory:
                stages.memory.wait_for(stages.has_room)
            picture = self._timed(read)
            stages.bytes_expected = copies * _size_in_bytes(picture)
            self._hold(stages.bytes_expected)
        return picture

    def compute[Result](self, step: Callable[[], Result]) -> Result:
        return self._stages.computer.submit(self._timed, step).result()

    def report_progress(self, fraction: float) -> None:
        self._leave_if_stopped()
        self.fraction = fraction

    @contextmanager
    def encoding(self, pictures: Iterable[Picture]) -> Iterator[None]:
        """Give back the room of all but `pictures`. A photo that got this far is not stopped."""
        self._hold(sum(map(_size_in_bytes, pictures)))
        with self._clock():
            yield

    def make[Item, Result](self, work: Callable[[Item, Trip], Result], item: Item) -> Result:
        try:
            return work(item, self)
        finally:
            self._hold(0)

    def _timed[Result](self, step: Callable[[], Result]) -> Result:
        self._leave_if_stopped()
        with self._clock():
            return step()

    @contextmanager
    def _clock(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start

    def _leave_if_stopped(self) -> None:
        if self._stages.stop.is_set():
            raise Stopped

    def _hold(self, size: int) -> None:
        with self._stages.memory:
            self._stages.bytes_held += size - self._bytes_held
            self._bytes_held = size
            self._stages.memory.notify_all()


def run_pipeline[Item, Result](
    items: Iterable[Item],
    work: Callable[[Item, Trip], Result],
    *,
    on_result: Callable[[Item, Result], None],
    on_progress: Callable[[float], None],
    stop: threading.Event,
) -> None:
    """Do `work` on every item, or until `stop` is set. Both callbacks run on the calling thread.

    `on_progress` gets the sum of the fractions done of the items under way.
    """
    waiting = iter(items)
    under_way: dict[Future[Result], tuple[Item, Trip]] = {}
    with ThreadPoolExecutor(1) as computer, ThreadPoolExecutor(_WORKERS) as workers:
        stages = _Stages(stop, computer)
        try:
            while True:
                for item in islice(waiting, 0 if stop.is_set() else _WORKERS - len(under_way)):
                    trip = Trip(stages)
                    under_way[workers.submit(trip.make, work, item)] = item, trip
                if not under_way:
                    return
                ended = wait(under_way, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done
                for future in [each for each in under_way if each in ended]:
                    item, _ = under_way.pop(future)
                    if not isinstance(future.exception(), Stopped):
                        on_result(item, future.result())
                on_progress(sum(trip.fraction for _, trip in under_way.values()))
        except BaseException:
            stop.set()
            raise


def _size_in_bytes(picture: Picture) -> int:
    return sum(array.nbytes for array in (*picture.planes, *picture.alphas) if array is not None)
