"""The errors whose message is written for the user and shown without a traceback."""


class LowlightError(Exception):
    """Something the user can put right. The message is one line that names the cause."""


class UsageError(LowlightError):
    """The request itself is wrong, so no work was started."""
