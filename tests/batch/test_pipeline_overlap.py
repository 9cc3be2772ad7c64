import threading
import time
import weakref

import numpy as np
import pytest

from lowlight_cli.batch import pipeline
from lowlight_cli.imaging.picture import Picture

PICTURE_BYTES = 100


def read():
    return Picture.from_array(np.zeros((10, 10), np.uint8))


def run(work, count):
    results = {}
    pipeline.run_pipeline(
        range(count),
        work,
        on_result=results.__setitem__,
        on_progress=lambda _: None,
        stop=threading.Event(),
    )
    return results


def test_decoding_computing_and_encoding_happen_at_once():
    all_three_busy = threading.Barrier(3, timeout=60)
    turns = [threading.Event() for _ in range(4)]
    turns[0].set()

    def work(item, trip):
        def busy_if(stage):
            if stage == item:
                turns[item + 1].set()
                all_three_busy.wait()

        turns[item].wait()
        picture = trip.decode(lambda: busy_if(2) or read(), copies=2)
        trip.compute(lambda: busy_if(1))
        with trip.encoding([picture]):
            busy_if(0)

    assert len(run(work, 3)) == 3


@pytest.mark.parametrize(("room", "most"), [(0.5, 1), (2, 2)])
def test_pictures_in_memory_are_bounded_by_their_bytes(monkeypatch, room, most):
    monkeypatch.setattr(pipeline, "BYTES_IN_FLIGHT", room * PICTURE_BYTES)
    alive = weakref.WeakSet()

    def work(_, trip):
        picture = trip.decode(read, copies=1)
        alive.add(picture)
        time.sleep(0.005)
        return len(alive)

    assert max(run(work, 12).values()) <= most


def test_a_failed_photo_gives_its_room_back(monkeypatch):
    monkeypatch.setattr(pipeline, "BYTES_IN_FLIGHT", 1)

    def work(_, trip):
        trip.decode(read, copies=1)
        with pytest.raises(ZeroDivisionError):
            trip.compute(lambda: 1 / 0)

    assert len(run(work, 5)) == 5
