"""How every command ends badly: one line on stderr and an exit status."""

import os
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from lowlight_cli.batch.outcome import cause_of
from lowlight_cli.cli.console import say
from lowlight_cli.errors import UsageError

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_INTERRUPTED = 130


@contextmanager
def reported_errors(debug: bool) -> Iterator[None]:
    """Wrap a command's body, so that it shows a traceback only when asked to."""
    try:
        yield
    except typer.Exit, typer.Abort, typer.BadParameter, BrokenPipeError:
        raise  # Typer ends these properly itself
    except KeyboardInterrupt:
        say("Interrupted.")
        raise typer.Exit(EXIT_INTERRUPTED) from None
    except Exception as error:
        if debug:
            traceback.print_exception(error)
        path = error.filename if isinstance(error, OSError) else None
        say(f"error: {path}: {cause_of(error)}" if path else f"error: {cause_of(error)}")
        raise typer.Exit(EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED) from None


@contextmanager
def stop_on_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C lets the files being written finish. A second quits at once, which is also safe."""
    stop = threading.Event()

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(EXIT_INTERRUPTED))
        stop.set()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)
