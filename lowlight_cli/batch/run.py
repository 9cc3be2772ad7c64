"""Work through a plan."""

import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lowlight_cli.batch.claims import clear_leftovers
from lowlight_cli.batch.observer import Observer
from lowlight_cli.batch.outcome import Outcome, Status
from lowlight_cli.batch.pipeline import run_pipeline
from lowlight_cli.batch.plan import Job
from lowlight_cli.batch.restorer import Steadier
from lowlight_cli.batch.sequence import steady_exposures
from lowlight_cli.batch.shard import Shard
from lowlight_cli.batch.task import Task, outcome_of

_SECONDS_BETWEEN_TRIES = 0.2


@dataclass
class Batch:
    task: Task
    observer: Observer
    shard: Shard = field(default_factory=Shard)
    stop: threading.Event = field(default_factory=threading.Event)  # set it to end early

    def run(self, *, steadier: Steadier | None = None, dry_run: bool = False) -> None:
        """Tell the observer one outcome for each photo in this process's share."""
        for outcome in self.shard.share(self.task.plan.unreadable_folders):
            self.observer.record(outcome)
        all_jobs = self.task.jobs()
        jobs = self.shard.share(all_jobs)
        if steadier:
            folders = {job.source.parent for job in jobs}
            frames = [job for job in all_jobs if job.source.parent in folders]
            exposures = steady_exposures(frames, self.task, steadier, self.observer, self.stop)
            self.task = replace(self.task, exposures=exposures)
        # Finished photos are set aside first, so that the time left is that of the real work.
        unfinished = self._skip_finished(jobs)
        if dry_run:
            for job in self._visit("rehearsing", unfinished):
                self.observer.record(self.task.rehearse(job))
            return
        for folder in {job.result.parent for job in jobs}:
            clear_leftovers(folder)
        self._perform(unfinished)

    def _skip_finished(self, jobs: Sequence[Job]) -> list[Job]:
        unfinished = []
        for job in self._visit("checking", jobs):
            if self.task.is_finished(job):
                self.observer.record(outcome_of(job, Status.SKIPPED))
            else:
                unfinished.append(job)
        return unfinished

    def _visit(self, stage: str, jobs: Sequence[Job]) -> Iterator[Job]:
        self.observer.begin(stage, len(jobs))
        for done, job in enumerate(jobs):
            if self.stop.is_set():
                return
            self.observer.reach(done)
            yield job

    def _perform(self, jobs: list[Job]) -> None:
        """Photos that another run holds are tried again until done, since that run may die."""
        done = 0
        held_elsewhere: list[Job] = []

        def settle(job: Job, outcome: Outcome | None) -> None:
            nonlocal done
            if outcome is None:
                held_elsewhere.append(job)
            else:
                done += 1
                self.observer.record(outcome)

        self.observer.begin("working", len(jobs))
        while jobs and not self.stop.is_set():
            run_pipeline(
                jobs,
                self.task.perform,
                on_result=settle,
                on_progress=lambda under_way: self.observer.reach(done + under_way),
                stop=self.stop,
            )
            jobs, held_elsewhere = held_elsewhere, []
            if jobs:
                time.sleep(_SECONDS_BETWEEN_TRIES)
