"""A test as people work on it: its result together with its pages. And the ways to find one."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from daemon.store import Database, runs
from daemon.store.tests import WITHDRAWN
from pipeline.assembly import Page, Position
from pipeline.results import Result

_RESULTS = "tests cross join results on results.id = result"


@dataclass(frozen=True)
class Paper:
    id: str
    serial: int
    batch: str
    result: Result
    pages: tuple[Page, ...]  # by number; unknown pages last
    used: tuple[Page, ...]

    @property
    def exam(self) -> str | None:
        exam: str | None = self.result["exam"]
        return exam

    @property
    def is_withdrawn(self) -> bool:
        return bool(self.result.get("withdrawn"))

    @property
    def shape(self) -> str:
        """Changes with every repair, and with no review."""
        state = [self.result.get(name) for name in ("pages", "candidate", "faults", "withdrawn")]
        return fingerprint(state)

    def page(self, number: int) -> Page | None:
        return next((page for page in self.used if page.number == number), None)


def fingerprint(shown: object) -> str:
    """Lets a request say what its sender saw."""
    return hashlib.sha256(json.dumps(shown).encode()).hexdigest()[:16]


def label(result: Result) -> str:
    """What people call a test."""
    first = result["pages"][0]
    return str(result["candidate"] or f"the paper at image {first['frame'] + 1} of {first['file']}")


def get(db: Database, test: str) -> Paper | None:
    row = db.execute(f"select serial, batch, body from {_RESULTS} where tests.id = ?", [test]).fetchone()
    if row is None:
        return None
    pages = sorted(runs.pages_of(db, "test", test), key=lambda each: each[0].rank)
    used = tuple(page for page, is_used in pages if is_used)
    return Paper(test, row[0], row[1], json.loads(row[2]), tuple(page for page, _ in pages), used)


def holding(db: Database, position: Position) -> str | None:
    row = db.execute("select test from pages where (scan, frame, half) = (?, ?, ?)", position).fetchone()
    return row[0] if row else None


def is_being_read(db: Database, position: Position) -> bool:
    """Whether the page has yet to reach its test."""
    query = """
        select 1 from pages join scans on scans.id = scan left join tests on tests.id = test
        where (scan, frame, half) = (?, ?, ?)
            and (uncut is not null or stale or (scan, frame) in (select scan, frame from unread))"""
    return db.execute(query, position).fetchone() is not None


def _results(db: Database, clause: str, values: Iterable[object]) -> list[Result]:
    rows = db.execute(f"select serial, batch, body from {_RESULTS} {clause}", list(values))
    return [json.loads(body) | {"serial": serial, "batch": batch} for serial, batch, body in rows]


def to_repair(db: Database, count: int, after: int = 0) -> list[Result]:
    return _results(db, "where open and serial > ? order by serial limit ?", [after, count])


def count_to_repair(db: Database) -> int:
    return int(db.execute("select count(*) from tests indexed by tests_to_repair where open").fetchone()[0])


def to_repair_near(db: Database, serial: int, count: int) -> list[Result]:
    before = _results(db, "where open and serial < ? order by serial desc limit ?", [serial, count])
    return sorted([*before, *to_repair(db, count, serial)], key=lambda result: abs(result["serial"] - serial))


def newest(db: Database, count: int, before: int = sys.maxsize, void: bool = False, **equal: object) -> list[Result]:
    """`equal` may name an exam and a batch. Void tests are those that were withdrawn and still have their pages."""
    kind = "status = ? and exists (select 1 from pages where pages.test = tests.id)" if void else "status != ?"
    where = " and ".join(["serial < ?", kind, *(f"{column} = ?" for column in equal)])
    chosen = f"select serial from tests where {where} order by serial desc limit ?"
    return _results(db, f"where serial in ({chosen}) order by serial desc", [before, WITHDRAWN, *equal.values(), count])


def of_candidates(db: Database, start: str, count: int) -> list[Result]:
    """Those whose id starts so."""
    return _results(
        db,
        "where candidate >= ? and candidate < ? order by candidate limit ?",
        [start, start + chr(sys.maxunicode), count],
    )


def with_id(db: Database, exam: str | None, column: str, value: str | None, count: int) -> list[Result]:
    """Those of this candidate or copy."""
    return _results(db, f"where exam = ? and {column} = ? limit ?", [exam, value, count])


def candidates_of(db: Database, exam: str) -> set[str]:
    return {candidate for (candidate,) in db.execute("select candidate from tests where exam = ?", [exam]) if candidate}


def count_named(db: Database, exam: str) -> int:
    return int(db.execute("select count(candidate) from tests where exam = ?", [exam]).fetchone()[0])


def scanned_beside(db: Database, position: Position, step: int) -> str | None:
    """The test of the printed page that came just before or after this one."""
    sign, order = (">", "asc") if step > 0 else ("<", "desc")
    stream, place = db.execute("select stream, place from scans where id = ?", [position.scan]).fetchone()
    query = f"""
        select test from scans cross join pages on scan = id
        where stream = ? and place {sign}= ? and (place, frame, half) {sign} (?, ?, ?) and +test is not null
        order by place {order}, id {order}, frame {order}, half {order} limit 1"""
    row = db.execute(query, [stream, place, place, *position[1:]]).fetchone()
    return row[0] if row else None


def revisions(db: Database, test: str) -> list[dict[str, Any]]:
    rows = db.execute("select at, body from results where test = ? order by revision desc", [test])
    return [json.loads(body) | {"at": at} for at, body in rows]
