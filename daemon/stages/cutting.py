"""Cuts each stream into runs as its pages come in, looking back no further than it must."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from daemon.order import is_named_after
from daemon.stages import Context
from daemon.store import Database, runs, scans
from daemon.store.scans import ScanRow, State
from pipeline.assembly import Booklet, Page, Position, cut, seam

# A few booklets. When the old cut and the new do not agree within them, four times as many are tried.
LOOK_BACK_PAGES = 64
# While more of a stream is being read, it is cut no more often than this: each cut may publish half a test.
BUSY_SECONDS = 2.0

STREAM_START, STREAM_END = Position(0, 0), sys.maxsize


class Cutting:
    def __init__(self, context: Context) -> None:
        self._db, self._booklets = context.db, context.booklets
        self._ready_since: dict[str, float] = {}

    def step(self) -> bool:
        for stream, place, frame in scans.first_uncut(self._db):
            busy = scans.first_busy(self._db, stream)
            if busy is None or self._is_worth_cutting(stream, place, busy):
                with self._db.atomic():
                    cut_again(self._db, self._booklets, stream, Position(place, frame), busy or STREAM_END)
                self._ready_since.pop(stream, None)
        return False

    def _is_worth_cutting(self, stream: str, changed: int, busy: int) -> bool:
        if changed >= busy:
            return False
        waited = time.monotonic() - self._ready_since.setdefault(stream, time.monotonic())
        return waited >= BUSY_SECONDS and not runs.is_cut_from(self._db, stream, busy)


def cut_again(db: Database, booklets: Mapping[str, Booklet], stream: str, changed: Position, end: int) -> None:
    """Brings the runs up to date from the position `changed` to just before the place `end`."""
    look_back, start, broken = LOOK_BACK_PAGES, None, scans.broken(db, stream)
    while start is None:
        first = runs.start_before(db, stream, changed, look_back) or STREAM_START
        files = scans.between(db, stream, first.scan, end)
        old = runs.stretch(db, stream, first, end)
        start = _last_break(files, first, changed)
        begin = start or _first_whole_run(old, first)
        pages = [page for page in old.pages if page.position >= begin]
        new = [run for stack in _stacks(files, pages, broken) for run in cut(stack, booklets)]
        start = start or seam(list(old.runs.values()), new, changed)
        look_back *= 4

    fresh = {run.pages[0].position: run for run in new if run.pages[0].position >= start}
    for number, run in old.runs.items():
        begins = run.pages[0].position
        if run.pages[-1].position < changed and fresh.get(begins) == run:
            del fresh[begins]
        elif begins >= start:
            runs.remove(db, number)
    scan_at = {file.place: file.id for file in files}
    for run in fresh.values():
        runs.add(db, run, scan_at)
    scans.mark_cut(db, stream, end)


def _last_break(files: Sequence[ScanRow], first: Position, changed: Position) -> Position | None:
    """A place before the change that no run crosses, so that what lies before it does not matter."""
    breaks = [file.place for file in files if first.scan < file.place < changed.scan and file.starts_anew]
    if breaks:
        return Position(breaks[-1], 0)
    return first if first == STREAM_START else None


def _first_whole_run(old: runs.Stretch, first: Position) -> Position:
    """A stretch may begin within a run, whose remainder would look like a mishap."""
    whole = list(old.runs.values())[1:]
    return whole[0].pages[0].position if whole else first


def _stacks(files: Sequence[ScanRow], pages: Sequence[Page], broken: Sequence[ScanRow]) -> Iterator[list[Page]]:
    by_place: dict[int, list[Page]] = defaultdict(list)
    for page in pages:
        by_place[page.position.scan].append(page)
    stack: list[Page] = []
    for file in files:
        stands_alone = file.is_gap or _stands_in(file, broken)
        if stands_alone or file.starts_anew:
            yield stack
            stack = []
        if stands_alone:
            yield by_place[file.place]
        else:
            stack += by_place[file.place]
    yield stack


def _stands_in(file: ScanRow, broken: Sequence[ScanRow]) -> bool:
    """A second copy of a file that is not whole holds pages that were scanned in that one's place, not in its own."""
    earlier = (other for other in broken if other.place < file.place)
    return file.state is State.WHOLE and any(is_named_after(file.name, other.name) for other in earlier)
