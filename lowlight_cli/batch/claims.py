"""Keep two runs off one photo. The system drops a claim when its process dies."""

import errno
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from lowlight_cli.batch.records import STATE_FOLDER, state_name

_NO_LOCKS_ON_THIS_DISK = {errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}


class ClaimedElsewhereError(Exception):
    """Another run is working on this output."""


@contextmanager
def claim(output: Path) -> Iterator[Callable[[], Path]]:
    """Hold `output`. Yields a maker of scratch paths on its disk, removed when the claim ends."""
    scratch, name = _scratch_folder(output.parent), state_name(output)
    scratch.mkdir(parents=True, exist_ok=True)
    with _locked(scratch, name):
        yield lambda: scratch / f"{name}.{secrets.token_hex(8)}.part"


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch files of killed runs, and leave those of live ones."""
    scratch = _scratch_folder(folder)
    with suppress(OSError):  # tidying up is no reason to fail
        for name in {entry.partition(".")[0] for entry in os.listdir(scratch)} - {""}:
            with suppress(ClaimedElsewhereError), _locked(scratch, name):
                pass


def _scratch_folder(folder: Path) -> Path:
    return folder / STATE_FOLDER / "scratch"


@contextmanager
def _locked(scratch: Path, name: str) -> Iterator[None]:
    lock_file = scratch / f"{name}.lock"
    try:
        lock = _acquire(lock_file)
    except Timeout:
        raise ClaimedElsewhereError from None
    try:
        yield
    finally:
        # Removed while still held: filelock notices a lock file unlinked under it and starts
        # again. Windows refuses, and there filelock removes the file itself.
        for path in [*scratch.glob(f"{name}.*.part"), lock_file]:
            with suppress(OSError):
                path.unlink()
        lock.release()


def _acquire(lock_file: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(lock_file, blocking=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS_ON_THIS_DISK:
            raise
        # On such a share the mere existence of a file has to serve.
        lock_file.unlink(missing_ok=True)
        lock = SoftFileLock(lock_file.with_suffix(".held"), blocking=False)
        lock.acquire()
    return lock
