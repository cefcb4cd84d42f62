"""Cuts each stream into runs as its pages come in, looking back no further than it must."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

from daemon.order import is_named_after
from daemon.stages import Context
from daemon.store import Database, runs, scans
from daemon.store.scans import ScanRow, State
from pipeline.assembly import Booklet, Page, Position, cut, is_sound, seam

# A few booklets. When the old cut and the new do not agree within them, four times as many are tried.
LOOK_BACK_PAGES = 64
# While more of a stream is being read, it is cut no more often than this: each cut may publish half a test.
BUSY_SECONDS = 2.0
# The rest of a booklet is waited for this long, where half of one at the stream's end would bear on earlier tests.
NEXT_PAGE_SECONDS = 5.0
# A new page changes the last run, and may change the one before.
NEAR_RUNS = 2

STREAM_START, STREAM_END = Position(0, 0), sys.maxsize


class Cutting:
    def __init__(self, context: Context) -> None:
        self._db, self._booklets = context.db, context.booklets
        self._ready_since: dict[str, float] = {}
        self._waiting_since: dict[str, float] = {}

    def step(self) -> bool:
        for stream, place, frame in scans.first_uncut(self._db):
            busy = scans.first_busy(self._db, stream)
            if busy is not None:
                self._waiting_since.pop(stream, None)
                if self._is_worth_cutting(stream, place, busy):
                    self._cut(stream, Position(place, frame), busy, may_wait=False)
            elif stream not in self._waiting_since:
                self._cut(stream, Position(place, frame), STREAM_END, may_wait=True)
            elif time.monotonic() - self._waiting_since[stream] >= NEXT_PAGE_SECONDS:
                self._cut(stream, Position(place, frame), STREAM_END, may_wait=False)
        return False

    def _cut(self, stream: str, changed: Position, end: int, may_wait: bool) -> None:
        with self._db.atomic():
            is_cut = cut_again(self._db, self._booklets, stream, changed, end, may_wait)
        self._ready_since.pop(stream, None)
        if is_cut:
            self._waiting_since.pop(stream, None)
        else:
            self._waiting_since[stream] = time.monotonic()

    def _is_worth_cutting(self, stream: str, changed: int, busy: int) -> bool:
        if changed >= busy:
            return False
        waited = time.monotonic() - self._ready_since.setdefault(stream, time.monotonic())
        return waited >= BUSY_SECONDS and not runs.is_cut_from(self._db, stream, busy)


def cut_again(
    db: Database, booklets: Mapping[str, Booklet], stream: str, changed: Position, end: int, may_wait: bool = False
) -> bool:
    """Brings the runs up to date from the position `changed` to just before the place `end`, and says if it did."""
    look_back, start, broken = LOOK_BACK_PAGES, None, scans.broken(db, stream)
    earlier = partial(runs.numbers_before, db, stream)
    while start is None:
        first = runs.start_before(db, stream, changed, look_back) or STREAM_START
        files = scans.between(db, stream, first.scan, end)
        old = runs.stretch(db, stream, first, end)
        start = _last_break(files, first, changed)
        begin = start or _first_whole_run(old, first)
        pages = [page for page in old.pages if page.position >= begin]
        stacks = _stacks([file for file in files if file.place >= begin.scan], pages, broken)
        cuts = [cut(stack, booklets, resumes=bool(stack) and stack[0].position.scan > 1) for stack in stacks]
        goes_on = end != STREAM_END and len(cuts) == 1
        start = start or seam(list(old.runs.values()), cuts[0], changed, booklets, earlier, goes_on)
        waits = may_wait and not all(is_sound(run, booklets) for run in cuts[-1][-1:])
        if waits and start is None:
            return False
        look_back *= 4

    fresh = {run.pages[0].position: run for run in chain(*cuts) if run.pages[0].position >= start}
    outdated = {}
    for number, run in old.runs.items():
        begins = run.pages[0].position
        if run.pages[-1].position < changed and fresh.get(begins) == run:
            del fresh[begins]
        elif begins >= start:
            outdated[number] = run
    if waits and sum(run.pages[-1].position < changed for run in outdated.values()) > NEAR_RUNS:
        return False
    for number in outdated:
        runs.remove(db, number)
    scan_at = {file.place: file.id for file in files}
    for run in fresh.values():
        runs.add(db, run, scan_at)
    scans.mark_cut(db, stream, end)
    return True


def _last_break(files: Sequence[ScanRow], first: Position, changed: Position) -> Position | None:
    """A place before the change that no run crosses, so that what lies before it does not matter."""
    earlier = (file for file in files if first.scan < file.place < changed.scan)
    if breaks := [file.place for file in earlier if file.starts_anew or file.is_gap]:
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
    stand_ins = set(_stand_ins(files, broken))
    for file in files:
        stands_alone = file.is_gap or file.place in stand_ins
        if stack and (stands_alone or file.starts_anew):
            yield stack
            stack = []
        if stands_alone:
            yield by_place[file.place]
        else:
            stack += by_place[file.place]
    yield stack


def _stand_ins(files: Sequence[ScanRow], broken: Sequence[ScanRow]) -> Iterator[int]:
    """The places of second copies of files that are not whole. Their pages were scanned in those files' places."""
    for original in broken:
        later = (file for file in files if file.place > original.place and file.state is State.WHOLE)
        named = [file.place for file in later if is_named_after(file.name, original.name)]
        if len(named) == 1:  # several that differ are a counter's, as scan_1_2 and scan_1_3 are
            yield from named
