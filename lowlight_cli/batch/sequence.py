"""Hold exposure steady across the frames of each folder."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lowlight_cli.batch.observer import Observer
from lowlight_cli.batch.pipeline import Trip, run_pipeline
from lowlight_cli.batch.plan import Job
from lowlight_cli.batch.restorer import Exposure, Steadier
from lowlight_cli.batch.task import Task


def steady_exposures(
    frames: Sequence[Job], task: Task, steadier: Steadier, observer: Observer, stop: threading.Event
) -> dict[Path, Exposure]:
    """An exposure for each readable frame, by source. `frames` are in natural name order."""
    surveys: dict[Path, object] = {}

    def survey(job: Job, trip: Trip) -> object | None:
        with suppress(Exception):  # a bad frame fails by name when its turn comes to be restored
            picture = task.read(job, trip, copies=1)
            return trip.compute(lambda: steadier.survey_frame(picture))
        return None

    def keep(job: Job, result: object | None) -> None:
        surveys[job.source] = result

    observer.begin("surveying", len(frames))
    run_pipeline(
        frames,
        survey,
        on_result=keep,
        on_progress=lambda _: observer.reach(len(surveys)),
        stop=stop,
    )

    folders = defaultdict(list)
    for job in frames:
        if surveys.get(job.source) is not None:
            folders[job.source.parent].append(job.source)
    exposures: dict[Path, Exposure] = {}
    for sources in folders.values():
        steadied = steadier.steady_exposures([surveys[source] for source in sources])
        exposures.update(zip(sources, steadied, strict=True))
    return exposures
