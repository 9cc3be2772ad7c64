"""Run a batch from the command line: its report, Ctrl-C and the exit status."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import typer

from lowlight_cli.batch.plan import Plan
from lowlight_cli.batch.restorer import Restorer, Steadier
from lowlight_cli.batch.run import Batch
from lowlight_cli.batch.shard import Shard
from lowlight_cli.batch.task import Settings, Task, failures_if_none_is_readable
from lowlight_cli.cli.batch_options import BatchOptions
from lowlight_cli.cli.console import say
from lowlight_cli.cli.failure import EXIT_FAILED, EXIT_INTERRUPTED, stop_on_interrupt
from lowlight_cli.cli.report import Report
from lowlight_cli.errors import UsageError
from lowlight_cli.imaging.read import lift_pillows_size_limit


class Model(NamedTuple):
    restorer: Restorer
    steadier: Steadier | None = None


def run_batch(
    options: BatchOptions, default_destination: str, load_model: Callable[[], Model]
) -> None:
    """Loading torch takes seconds, so whatever can be refused without it is refused first."""
    lift_pillows_size_limit()
    shard = Shard.from_environment()
    plan = _plan(options, default_destination)
    report = Report(shard, as_json=options.as_json, dry_run=options.dry_run, debug=options.debug)
    if failures := failures_if_none_is_readable(plan, options.max_pixels):
        for failure in shard.share(failures):
            report.record(failure)
        report.summarise(plan.passed_over)
        shard.wait_for_others(threading.Event())
        raise typer.Exit(EXIT_FAILED)

    restorer, steadier = load_model()
    report.announce(restorer.description, len(shard.share(plan.sources)), plan.destination)
    with stop_on_interrupt() as stop:
        try:
            batch = Batch(Task(plan, restorer, _settings(options)), report, shard, stop)
            batch.run(steadier=steadier, dry_run=options.dry_run)
        finally:
            report.close_bar()
        report.summarise(plan.passed_over)
        shard.wait_for_others(stop)
    if stop.is_set():
        say("Interrupted. The same command finishes the rest.")
        raise typer.Exit(EXIT_INTERRUPTED)
    if report.failures:
        raise typer.Exit(EXIT_FAILED)


def _plan(options: BatchOptions, default_destination: str) -> Plan:
    # An unset shell variable must not come to mean the current folder.
    if "" in (options.source, options.destination):
        raise UsageError("SRC and DST cannot be empty")
    source = Path(options.source) if options.source else None
    return Plan(source, options.destination or default_destination, options.format)


def _settings(options: BatchOptions) -> Settings:
    return Settings(
        quality=options.quality,
        strip_metadata=options.strip_metadata,
        layers=options.layers,
        compare=options.compare,
        overwrite=options.overwrite,
        max_pixels=options.max_pixels,
    )
