"""Plain lines of text: results on stdout, everything else on stderr."""

import json
import re
import sys
from collections.abc import Mapping
from typing import TextIO

# Control characters could drive the terminal; surrogates stand for a name's undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\udc80-\udcff]")


def say(line: str) -> None:
    """Tell the user something, on stderr."""
    _write(line, sys.stderr)


def show(line: str) -> None:
    """Print a line of the command's result, on stdout."""
    _write(line, sys.stdout)


def show_json(fields: Mapping[str, object]) -> None:
    show(json.dumps(fields))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _write(line: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    line = _UNPRINTABLE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", line)
    # One write a line, so that processes sharing the stream do not interleave.
    stream.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()
