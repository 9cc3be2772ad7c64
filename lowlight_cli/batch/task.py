"""Take one photo from its file to its outputs."""

import hashlib
import json
import os
import traceback
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from lowlight_cli.batch.claims import ClaimedElsewhereError, claim
from lowlight_cli.batch.outcome import Outcome, RefusedError, Status, cause_of
from lowlight_cli.batch.pipeline import Trip
from lowlight_cli.batch.plan import COMPARISON, COMPARISON_FORMAT, RESULT, Job, Plan
from lowlight_cli.batch.records import Record, Source
from lowlight_cli.batch.restorer import Exposure, Restorer
from lowlight_cli.errors import LowlightError
from lowlight_cli.imaging.compare import comparison_sheet
from lowlight_cli.imaging.formats import DEFAULT_MAX_PIXELS
from lowlight_cli.imaging.picture import Picture
from lowlight_cli.imaging.read import check_header, read_picture
from lowlight_cli.imaging.write import write_picture


@dataclass(frozen=True)
class Settings:
    quality: int | None = None
    strip_metadata: bool = False
    layers: bool = False
    compare: bool = False
    overwrite: bool = False
    max_pixels: int = DEFAULT_MAX_PIXELS


@dataclass(frozen=True)
class Task:
    """What is done to each photo of a plan."""

    plan: Plan
    restorer: Restorer
    settings: Settings
    exposures: dict[Path, Exposure] = field(default_factory=dict)  # by source

    def jobs(self) -> list[Job]:
        layers = self.restorer.layer_names if self.settings.layers else ()
        return self.plan.jobs([*layers, COMPARISON] if self.settings.compare else layers)

    def is_finished(self, job: Job) -> bool:
        with suppress(OSError):  # reported when the job is tried
            return not self._roles_to_write(job, Source(job.source))
        return False

    def rehearse(self, job: Job) -> Outcome:
        """What `perform` would do, as far as the file's header tells."""
        try:
            self._check_outputs(job, Source(job.source))
            check_header(job.source, self.settings.max_pixels)
        except Exception as error:
            return _failure(job, error)
        return outcome_of(job, Status.PLANNED)

    def perform(self, job: Job, trip: Trip) -> Outcome | None:
        """None when another run is at work on this photo."""
        try:
            outcome = self._perform(job, trip)
        except ClaimedElsewhereError:
            return None
        except Exception as error:
            outcome = _failure(job, error)
        return replace(outcome, seconds=trip.seconds)

    def read(self, job: Job, trip: Trip, copies: int) -> Picture:
        return trip.decode(lambda: read_picture(job.source, self.settings.max_pixels), copies)

    def _perform(self, job: Job, trip: Trip) -> Outcome:
        source = Source(job.source)
        self.plan.protect_inputs(job.result)  # before the claim makes a folder beside it
        with claim(job.result) as new_scratch_file:
            roles = self._check_outputs(job, source)
            if not roles:
                return outcome_of(job, Status.SKIPPED)
            pictures = self._render(job, source, roles, trip)
            result = pictures[RESULT]
            notes = list(result.notes)
            with trip.encoding(pictures.values()):
                for role in roles:
                    staged = new_scratch_file()
                    notes += self._write(pictures[role], staged, role, result)
                    record = Record(job.outputs[role])
                    self._protect(job.outputs[role], record, source)  # time has passed
                    record.publish(staged, source, self._recipe(job, role), new_scratch_file)
        pixels = sum(plane.shape[0] * plane.shape[1] for plane in result.planes)
        return replace(
            outcome_of(job, Status.WRITTEN), pixels=pixels, notes=tuple(dict.fromkeys(notes))
        )

    def _render(self, job: Job, source: Source, roles: list[str], trip: Trip) -> dict[str, Picture]:
        """Every picture to write, by role. The input's pixels end here."""
        wants_layers = not {RESULT, COMPARISON}.issuperset(roles)
        layer_count = len(self.restorer.layer_names) if wants_layers else 0
        before = self.read(job, trip, copies=2 + layer_count)
        source.pin()
        restored = trip.compute(
            lambda: self.restorer.restore(
                before,
                layers=wants_layers,
                on_progress=trip.report_progress,
                exposure=self.exposures.get(job.source),
            )
        )
        pictures = {RESULT: restored.picture, **restored.layers}
        if COMPARISON in roles:
            pictures[COMPARISON] = comparison_sheet(before, restored.picture)
        return pictures

    def _write(self, picture: Picture, path: Path, role: str, result: Picture) -> tuple[str, ...]:
        return write_picture(
            picture,
            path,
            format=COMPARISON_FORMAT if role == COMPARISON else self.plan.format or result.format,
            quality=self.settings.quality,
            strip_metadata=self.settings.strip_metadata,
        )

    def _check_outputs(self, job: Job, source: Source) -> list[str]:
        """The roles to write, having made sure that each may be written."""
        roles = self._roles_to_write(job, source)
        for role in roles:
            self._protect(job.outputs[role], Record(job.outputs[role]), source)
        return roles

    def _roles_to_write(self, job: Job, source: Source) -> list[str]:
        return [
            role
            for role, output in job.outputs.items()
            if not Record(output).is_current(source, self._recipe(job, role))
        ]

    def _protect(self, output: Path, record: Record, source: Source) -> None:
        self.plan.protect_inputs(output)
        if output.is_dir():
            raise RefusedError(f"{output} is a folder")
        if self.settings.overwrite or not os.path.lexists(output):
            return
        receipt = record.verified_receipt
        if not record.receipts:
            obstacle = "was not written by lowlight"
        elif receipt is None:
            obstacle = "has changed since lowlight wrote it"
        elif (
            self.plan.names_file
            or Path(receipt.source) in self.plan.inputs
            or receipt.is_from(source)
        ):
            return
        else:  # two cards can each hold an IMG_0001.JPG
            obstacle = f"was made from another photo, {receipt.source}"
        raise RefusedError(f"{output} {obstacle}; --overwrite replaces it")

    def _recipe(self, job: Job, role: str) -> str:
        """Stands for all that shapes an output, apart from its input."""
        exposure = [round(value, 5) for value in self.exposures.get(job.source, ())]
        encoding = [self.plan.format, self.settings.quality, self.settings.strip_metadata]
        recipe = json.dumps([self.restorer.fingerprint, exposure, role, encoding])
        return hashlib.sha256(recipe.encode()).hexdigest()


def failures_if_none_is_readable(plan: Plan, max_pixels: int) -> list[Outcome]:
    """Empty as soon as one header is good. Otherwise there is no need to load a model."""
    failures = []
    for job in plan.jobs(side_roles=()):
        try:
            check_header(job.source, max_pixels)
        except LowlightError as error:
            failures.append(_failure(job, error))
        else:
            return []
    return [*plan.unreadable_folders, *failures]


def outcome_of(job: Job, status: Status) -> Outcome:
    return Outcome(job.source, tuple(job.outputs.values()), status)


def _failure(job: Job, error: Exception) -> Outcome:
    cause = cause_of(error)
    source_names = (str(job.source), str(job.source.absolute()))
    if isinstance(error, OSError) and error.filename not in source_names:
        cause = f"cannot write {job.result}: {cause}"
    return replace(
        outcome_of(job, Status.REFUSED if isinstance(error, RefusedError) else Status.FAILED),
        cause=cause,
        trace="".join(traceback.format_exception(error)),
    )
