"""The errors whose message is written for the user and shown without a traceback."""

import os


class LowlightError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class UsageError(LowlightError):
    """The request itself is wrong, so no work was started."""


def require_existing(path: str | os.PathLike[str], kind: str = "photo or folder") -> None:
    """`Path.exists` would call a path missing when the cause is another, such as a permission."""
    try:
        os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        raise UsageError(f"{path}: no such {kind}") from None
