"""Batches. A scan is in the named run that was open in its folder when it came, or else in that folder's batch."""

from collections import Counter
from dataclasses import dataclass, field

from daemon.store import Database
from daemon.store.tests import WITHDRAWN
from pipeline.assembly import Position

_OF_SCAN = """coalesce(
    (select name from batch_starts where stream = scans.stream and after_scan < scans.id order by id desc limit 1),
    stream)"""


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    open: int = 0
    exams: set[str | None] = field(default_factory=set)
    expected: int | None = None

    @property
    def tests(self) -> int:
        return self.statuses.total()

    @property
    def lacking(self) -> int:
        """Negative if there are too many."""
        return 0 if self.expected is None else self.expected - self.tests


def of_scan(db: Database, scan: int) -> str:
    return str(db.execute(f"select {_OF_SCAN} from scans where id = ?", [scan]).fetchone()[0])


def pages_in(db: Database, batch: str) -> list[tuple[Position, str]]:
    """Those that count, each with its test."""
    query = f"""
        select scan, frame, half, test
        from scans cross join pages on scan = scans.id cross join tests on tests.id = test
        where {_OF_SCAN} = ? and status != ?"""
    return [(Position(*position), test) for *position, test in db.execute(query, [batch, WITHDRAWN])]


def expect(db: Database, batch: str, expected: int | None) -> None:
    db.execute("delete from batches where name = ?", [batch])
    if expected is not None:
        db.execute("insert into batches values (?, ?)", [batch, expected])


def start(db: Database, stream: str, batch: str) -> None:
    """The stream's own name ends a named run."""
    query = "insert into batch_starts (stream, after_scan, name) select ?, coalesce(max(id), 0), ? from scans"
    db.execute(query, [stream, batch])


def running(db: Database) -> dict[str, str]:
    """The named runs that are open, by stream."""
    latest = db.execute("select stream, name, max(id) from batch_starts group by stream")
    return {stream: name for stream, name, _ in latest if name != stream}


def tallies(db: Database) -> tuple[dict[str | None, Tally], dict[str, Tally]]:
    """By exam, and by batch."""
    exams: dict[str | None, Tally] = {}
    batches = {name: Tally() for name in running(db).values()}
    batches |= {name: Tally(expected=expected) for name, expected in db.execute("select name, expected from batches")}
    query = """
        select batch, exam, status, count(*), sum(open) from tests indexed by tests_by_batch
        where status != ? group by batch, exam, status"""
    for batch, exam, status, count, still_open in db.execute(query, [WITHDRAWN]):
        for tally in (exams.setdefault(exam, Tally()), batches.setdefault(batch, Tally())):
            tally.statuses[status] += count
            tally.open += still_open
            tally.exams.add(exam)
    return exams, batches
