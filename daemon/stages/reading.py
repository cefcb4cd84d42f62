"""Keeps the workers fed with unread frames, and stores what they return."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path

from daemon.reading import FRAMES_PER_JOB, FrameReader, Job, jobs
from daemon.stages import Context
from daemon.store import actions, events, pages, scans


class Reading:
    def __init__(self, context: Context) -> None:
        self._context, self._db = context, context.db
        self._reader = FrameReader(context.executor, partial(events.note, context.db, "worker-lost"))

    @property
    def files_in_use(self) -> set[Path]:
        return {job.path for job in self._reader.running.values()}

    def step(self) -> bool:
        self._store()
        if self._context.health.exams:  # with none loaded, scans wait
            slots = 2 * self._context.config.workers
            for job in islice(self._jobs(slots), max(0, slots - len(self._reader.running))):
                self._context.watched(self._reader.submit(job))
        return False

    def _store(self) -> None:
        # A frame that was named while a worker had it stays in the queue, to be read as that page.
        overtaken = {job.scan for job in self._reader.running.values() if job.named != self._named(job.scan)}
        if read := [page for page in self._reader.collect() if page.position.scan not in overtaken]:
            self._context.health.count_pages(len(read))
            with self._db.atomic():
                for frame, halves in groupby(read, lambda page: page.position[:2]):
                    if pages.take_from_queue(self._db, *frame):
                        for page in halves:
                            pages.put(self._db, page)

    def _named(self, scan: int) -> tuple[tuple[int, tuple[str, int]], ...]:
        return tuple(actions.named_frames(self._db, scan).items())

    def _jobs(self, slots: int) -> Iterator[Job]:
        taken = {(job.scan, frame) for job in self._reader.running.values() for frame in job.frames}
        waiting = [frame for frame in pages.next_unread(self._db, slots * FRAMES_PER_JOB) if frame not in taken]
        for scan, own in groupby(waiting, lambda frame: frame[0]):
            row, frames = scans.get(self._db, scan), [frame for _, frame in own]
            named = self._named(scan)
            for job in jobs(scan, row.name, self._context.folder.scan(row.sha256 or ""), frames):
                yield replace(job, named=named)
