"""This process's share of the photos, when torchrun started several."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

lazy from torch.distributed import DistError, TCPStore

from lowlight_cli.errors import UsageError


@dataclass(frozen=True)
class Shard:
    rank: int = 0
    world_size: int = 1
    local_rank: int = 0

    @classmethod
    def from_environment(cls) -> Self:
        if "RANK" not in os.environ or "WORLD_SIZE" not in os.environ:
            return cls()
        with suppress(ValueError):
            names = ("RANK", "WORLD_SIZE", "LOCAL_RANK")
            shard = cls(*(int(os.environ.get(name, "0")) for name in names))
            if 0 <= shard.rank < shard.world_size:
                return shard
        raise UsageError("RANK, LOCAL_RANK and WORLD_SIZE must be numbers, RANK below WORLD_SIZE")

    def share[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.world_size]

    def wait_for_others(self, stop: threading.Event) -> None:
        """torchrun kills every process when one exits with a failure, so none may leave early."""
        if self.world_size == 1 or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
            return
        finished = f"lowlight/finished/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}"
        with suppress(DistError):  # the store goes away with the launcher that holds it
            store = TCPStore(os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
            store.add(finished, 1)
            while store.add(finished, 0) < self.world_size and not stop.is_set():
                time.sleep(0.1)
