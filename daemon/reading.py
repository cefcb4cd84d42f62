"""Reads frames in the workers, and closes in on a frame that kills them. `grade` and `serve` both use it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
from pydantic import TypeAdapter

from daemon.forms.cache import Prepared
from daemon.forms.file import let_go
from daemon.workers import HANG_SECONDS, WorkerLostError, Workers, progress, take_turn
from pipeline import models
from pipeline.assembly import Booklet, Page, Position
from pipeline.errors import ScanError
from pipeline.form import Form, FormPage
from pipeline.page import read_as, read_frame
from pipeline.records import Fault, Kind, PageRecord, Severity
from pipeline.scans import Scan, open_scan

log = logging.getLogger(__name__)

# Enough to make a round trip's cost vanish, and few enough to keep all workers busy on one booklet.
FRAMES_PER_JOB = 8
# A worker may be killed for reasons of its own, so a frame is blamed only when it has been fatal this often, alone.
STRIKES = 2
# After this many fatal frames the rest of a file is not tried, or one bad file could hold up the box for hours.
FATAL_FRAMES_PER_FILE = 3
# One that is being read, and two that a test is being filed from.
OPEN_FILES = 3
# Larger pages take turns. A3 at 300 dpi has 17 million pixels, and A4 at 600 dpi 35 million.
LARGE_PIXELS = 20_000_000
# The faults of a frame of which there is no picture.
UNDECODED = frozenset({"unreadable-file", "unreadable-page", "worker-lost"})

RECORD_JSON = TypeAdapter(PageRecord)


@dataclass(frozen=True)
class Job:
    scan: int
    file: str
    path: Path
    frames: tuple[int, ...]
    strikes: int = 0
    named: tuple[tuple[int, tuple[str, int]], ...] = ()  # frames, each with the exam and page that a person says it is

    def pages(self, frame: int, records: Sequence[PageRecord], model: str = "") -> Iterator[Page]:
        for half, record in enumerate(records):
            yield Page(Position(self.scan, frame, half), self.file, record, record.page, len(records) > 1, model)


def jobs(scan: int, file: str, path: Path, frames: Sequence[int]) -> Iterator[Job]:
    for start in range(0, len(frames), FRAMES_PER_JOB):
        yield Job(scan, file, path, tuple(frames[start : start + FRAMES_PER_JOB]))


def start_workers(count: int, forms: Sequence[Prepared], hang_seconds: float = HANG_SECONDS) -> Workers:
    return Workers(count, partial(load_forms, [form.for_worker() for form in forms]), hang_seconds)


def booklets_of(forms: Sequence[Prepared]) -> dict[str, Booklet]:
    return {form.pack.exam.id: form for form in forms}


def unreadable_file(scan: int, file: str, reason: str) -> Page:
    fault = Fault("unreadable-file", Severity.ERROR, f"{file} was not read: {reason}. Scan its pages again.")
    return Page(Position(scan, 0), file, PageRecord(Kind.UNKNOWN, faults=(fault,)), None)


class FrameReader:
    def __init__(self, executor: Executor, on_loss: Callable[[str], None] = log.warning) -> None:
        self._executor, self._on_loss = executor, on_loss
        self.running: dict[Future[list[Page]], Job] = {}
        self._fatal_frames: Counter[int] = Counter()

    def submit(self, job: Job) -> Future[list[Page]]:
        future: Future[list[Page]] = Future()
        if self._fatal_frames[job.scan] >= FATAL_FRAMES_PER_FILE:
            future.set_result(_unread(job, "worker-lost", "other pages of this file stop the reader"))
        else:
            future = self._executor.submit(_read, job)
        self.running[future] = job
        return future

    def collect(self) -> list[Page]:
        """The pages of the jobs that have ended. Every frame that was submitted comes out once, read or not."""
        pages = []
        for future in [future for future in self.running if future.done()]:
            job = self.running.pop(future)
            try:
                pages += future.result()
            except WorkerLostError as loss:
                self._on_loss(f"A worker {loss} while reading {job.file}.")
                pages += self._retry(job, loss)
        return pages

    def _retry(self, job: Job, loss: WorkerLostError) -> list[Page]:
        strikes = job.strikes + (len(job.frames) == 1)
        if strikes >= STRIKES:
            self._fatal_frames[job.scan] += 1
            return _unread(job, "worker-lost", f"the reader {loss}")
        for frame in job.frames:
            self.submit(replace(job, frames=(frame,), strikes=strikes))
        return []


def _unread(job: Job, code: str, reason: str) -> list[Page]:
    fault = Fault(code, Severity.ERROR, f"A page of {job.file} was not read: {reason}. Scan it again.")
    return [page for frame in job.frames for page in job.pages(frame, [PageRecord(Kind.UNKNOWN, faults=(fault,))])]


# What follows runs in a worker.

_forms: tuple[Form, ...] = ()
_open: dict[Path, Scan] = {}


def load_forms(forms: Sequence[Prepared]) -> None:
    set_up(tuple(each.form() for each in forms))


def set_up(forms: tuple[Form, ...]) -> None:
    global _forms
    _forms = forms
    while _open:  # a cluster's worker outlives a run, and a path may hold another file by now
        _open.popitem()[1].close()
    cv2.setNumThreads(1)


def opened(path: Path, frame: int) -> Scan:
    """Ready to decode the frame. The latest files are kept open, since opening one walks all its pages."""
    _open[path] = _open.pop(path) if path in _open else open_scan(path)
    if len(_open) > OPEN_FILES:
        _open.pop(next(iter(_open))).close()
    if _open[path].pixels(frame) > LARGE_PIXELS:
        take_turn()
    return _open[path]


def _read(job: Job) -> list[Page]:
    pages: list[Page] = []
    for frame in job.frames:
        pages += _read_frame(job, frame)
        let_go()
        progress()
    return pages


def _read_frame(job: Job, frame: int) -> list[Page]:
    alone = replace(job, frames=(frame,))
    try:
        raster, named = opened(job.path, frame).raster(frame), _named_page(job, frame)
        records = (read_as(raster, named),) if named else read_frame(raster, _forms)
        return list(job.pages(frame, [_as_stored(record) for record in records], models.version()))
    except ScanError as error:
        return _unread(alone, "unreadable-page", str(error))
    except MemoryError:
        raise
    except Exception as error:  # one odd page must not stop the rest
        if isinstance(error, cv2.error) and error.code == cv2.Error.StsNoMem:
            raise MemoryError from error
        log.exception("Reading frame %d of %s failed", frame, job.file)
        return _unread(alone, "reader-failed", f"the reader failed ({type(error).__name__})")


def _named_page(job: Job, frame: int) -> FormPage | None:
    if (named := dict(job.named).get(frame)) is None:
        return None
    return next((page for form in _forms for page in form.pages if (page.exam.id, page.number) == named), None)


def _as_stored(record: PageRecord) -> PageRecord:
    """A record that would not survive storage fails here, where it harms one page only."""
    return RECORD_JSON.validate_json(RECORD_JSON.dump_json(record, warnings=False, fallback=lambda value: value.item()))
