"""Gives cores tiles of their own: those that share a tile wait for each other at every layer."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch


def _use_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call would undo a setting made before it
    torch.set_num_threads(count)


def in_lanes[Item](
    work: Callable[[Item], None], items: Sequence[Item], most: int
) -> Generator[None]:
    """Yields as each item is done. Closing it drops the items not yet begun."""
    threads = torch.get_num_threads()
    fitting = range(1, min(most, len(items)) + 1)
    lanes = max(fitting, key=lambda count: (threads // count * count, count))
    if lanes == 1:
        yield from map(work, items)
        return
    try:
        with ThreadPoolExecutor(lanes, "lane", _use_threads, (threads // lanes,)) as pool:
            yield from pool.map(work, items)
    finally:
        torch.set_num_threads(threads)  # threads started later take the last value set
