"""Writes each test as one TIFF, pages upright and in order, under complete/, incomplete/ or erroneous/."""

from collections import Counter
from concurrent.futures import Future
from pathlib import Path, PurePath

from daemon.binding import write_tiff
from daemon.disk import install
from daemon.names import safe
from daemon.reading import STRIKES, UNDECODED
from daemon.stages import Context
from daemon.store import Database, events, files, scans
from daemon.store.files import Leaf, Plan
from daemon.workers import WorkerLostError
from pipeline.assembly import Page, Test
from pipeline.errors import ScanError

# Filing may use this share of the disk's reserve, which intake may not touch.
SHARE_OF_RESERVE = 0.5
NAME_PART_LENGTH = 40


def pictured(page: Page) -> bool:
    """Only a frame that a worker has decoded without harm is decoded again, to be filed or shown."""
    return UNDECODED.isdisjoint(fault.code for fault in page.record.faults)


def plan(db: Database, test_id: str, test: Test) -> None:
    name = "_".join([*(_name_part(part) for part in (test.exam, test.candidate) if part), test_id[:12]])
    if leaves := [_leaf(page) for page in test.used if pictured(page)]:
        files.plan(db, test_id, f"{test.status}/{name}.tif", leaves)
        return
    scan = scans.get(db, test.used[0].position.scan)
    original = PurePath(scan.name)
    file = f"{test.status}/{name}_{_name_part(original.stem)}.{_name_part(original.suffix[1:])}"
    files.plan(db, test_id, file if scan.sha256 else None, [Leaf(scan.id, None)])


def _name_part(text: str) -> str:
    return safe(text)[:NAME_PART_LENGTH].encode()[: 2 * NAME_PART_LENGTH].decode(errors="ignore")


def _leaf(page: Page) -> Leaf:
    return Leaf(page.position.scan, page.position.frame, page.record.turn, page.position.half if page.spread else None)


class Filing:
    def __init__(self, context: Context) -> None:
        self._context, self._db, self._folder = context, context.db, context.folder
        self._running: dict[Plan, tuple[Future[None], Path, list[Path]]] = {}
        self._strikes: Counter[Plan] = Counter()

    @property
    def files_in_use(self) -> set[Path]:
        return {source for _, _, sources in self._running.values() for source in sources}

    def step(self) -> bool:
        for wish in [wish for wish, (future, _, _) in self._running.items() if future.done()]:
            future, scratch, _ = self._running.pop(wish)
            try:
                self._finish(wish, future, scratch)
            finally:
                scratch.unlink(missing_ok=True)
        slots = 4 * self._context.config.workers
        waiting = [wish for wish in files.unfiled(self._db, slots) if wish not in self._running]
        if waiting and self._folder.room(SHARE_OF_RESERVE) <= 0:
            self._context.health.disk_full("no-room-to-file")
            return False
        self._context.health.clear("no-room-to-file")
        for wish in waiting[: max(0, slots - len(self._running))]:
            self._start(wish)
        return False

    def _start(self, wish: Plan) -> None:
        sources = [self._folder.scan(scans.get(self._db, leaf.scan).sha256 or "") for leaf in wish.leaves]
        scratch = self._folder.scratch()
        leaves = [(source, *leaf[1:]) for source, leaf in zip(sources, wish.leaves, strict=True)]
        future = self._context.executor.submit(write_tiff, scratch, leaves)
        self._running[wish] = self._context.watched(future), scratch, sources

    def _finish(self, wish: Plan, future: Future[None], scratch: Path) -> None:
        if not files.is_wanted(self._db, wish):
            return
        try:
            future.result()
            install(scratch, self._folder.root / wish.file)
        except (ScanError, WorkerLostError) as error:
            self._strikes[wish] += 1
            if self._strikes[wish] <= STRIKES:
                return
            what = f"The TIFF of test {wish.test[:12]} was not written ({error})"  # its name holds the candidate
            events.note(self._db, "not-filed", f"{what}. Its scans and result are safe.")
        self._strikes.pop(wish, None)
        files.mark_filed(self._db, wish.test)
