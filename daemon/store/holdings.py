"""All that a box holds of one exam. An archive copies this, and a purge deletes exactly this."""

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from daemon import codes
from daemon.folder import scan_name
from daemon.store import Database, actions, files
from daemon.store.scans import State
from pipeline.scans.base import DIGEST_BYTES

CODE_LENGTH = 12

_TESTS, _SCANS = "(select value from json_each(:tests))", "(select value from json_each(:scans))"
_PAGES = f"scan in {_SCANS} and (test is null or test in {_TESTS} or exam = :exam)"
_ACTIONS = f"""(
    select id from actions where exam = :exam or test in {_TESTS}
    union select action from decisions where scan in {_SCANS})"""
# A withdrawn test names its exam only in its result.
_WITH_EXAM = """(
    select id, coalesce(exam, (select json_extract(body, '$.exam') from results where results.id = result)) as exam
    from tests)"""
# Each table comes after those that it refers to.
_ROWS = {
    "exams": "id = :exam",
    "exam_files": "exam = :exam",
    "scans": f"id in {_SCANS}",
    "results": f"test in {_TESTS}",
    "rejoined": f"test in {_TESTS}",
    "tests": f"id in {_TESTS}",
    "runs": f"id in (select run from pages where {_PAGES})",
    "pages": _PAGES,
    "actions": f"id in {_ACTIONS}",
    "decisions": f"scan in {_SCANS}",
    "amendments": f"action in {_ACTIONS}",
}


@dataclass(frozen=True)
class Holding:
    exam: str
    tests: frozenset[str]  # withdrawn ones too, and pages of no exam that were scanned among its own
    scans: frozenset[int]

    @property
    def values(self) -> dict[str, str]:
        return {"exam": self.exam, "tests": json.dumps(list(self.tests)), "scans": json.dumps(list(self.scans))}


def of(db: Database, exam: str) -> Holding:
    holding = Holding(exam, _all(db, f"select id from {_WITH_EXAM} where exam = :exam", {"exam": exam}), frozenset())
    while True:
        scans = _all(db, f"select scan from pages where exam = :exam or test in {_TESTS}", holding.values)
        holding = Holding(exam, holding.tests, scans)
        strangers = {test for test, own in _tests_in(db, holding) if own is None}
        if strangers <= holding.tests:
            return Holding(exam, holding.tests, scans | _repeats(db, holding))
        holding = Holding(exam, holding.tests | strangers, scans)


def _all(db: Database, query: str, values: dict[str, str]) -> frozenset[Any]:
    return frozenset(value for (value,) in db.execute(query, values))


def _tests_in(db: Database, holding: Holding) -> list[tuple[str, str | None]]:
    """Those with a page in its scans, and their exams."""
    query = f"select id, exam from {_WITH_EXAM} where id in (select test from pages where scan in {_SCANS})"
    return db.execute(query, holding.values).fetchall()


def _repeats(db: Database, holding: Holding) -> set[int]:
    """Files that brought only pages which its scans have."""
    chosen = _all(db, f"select digests from scans where id in {_SCANS}", holding.values)
    frames = {each[at : at + DIGEST_BYTES] for each in chosen for at in range(0, len(each), DIGEST_BYTES)}
    rows = db.execute("select id, digests from scans where state = ?", [State.REPEAT])
    return {scan for scan, digests in rows if digests[:DIGEST_BYTES] in frames}


def exams_beside(db: Database, holding: Holding) -> set[str]:
    """Other exams that have pages in its scans."""
    paged = _all(db, f"select exam from pages where scan in {_SCANS}", holding.values)
    return {exam for exam in paged | {exam for _, exam in _tests_in(db, holding)} if exam} - {holding.exam}


def hashes(db: Database, holding: Holding) -> list[str]:
    return sorted(_all(db, f"select sha256 from scans where id in {_SCANS} and sha256 is not null", holding.values))


def last_seen(db: Database, holding: Holding) -> list[tuple[bytes, str]]:
    """Where in the inbox each of its scans lay, and what a listing showed of it."""
    return db.execute(f"select path, signature from scans where id in {_SCANS}", holding.values).fetchall()


def code(db: Database, holding: Holding) -> str:
    """Changes with any result, decision or scan. Closing the exam does not change it.

    The office works it out from the archive and the box from its own data, so they agree only if nothing is missing.
    """
    digest = hashlib.sha256(json.dumps([holding.exam, hashes(db, holding)]).encode())
    deeds = f"select id, at, who, summary, undone_by from actions where id in {_ACTIONS} and kind != :close order by id"
    for query in (f"select body from results where test in {_TESTS} order by id", deeds):
        for row in db.execute(query, holding.values | {"close": actions.Kind.CLOSE}):
            digest.update(json.dumps(row).encode())
    return codes.grouped(codes.from_digest(digest.digest(), CODE_LENGTH))


def copy(db: Database, holding: Holding, target: Database) -> None:
    """With the results of all tests of no exam, which a box with no network could not deliver otherwise."""
    delivered = f"test in {_TESTS} or test in (select id from {_WITH_EXAM} where exam is null)"
    target.execute("pragma foreign_keys = off")  # a stray page may belong to a test of another exam
    with target.atomic():
        for table, rows in (_ROWS | {"results": delivered, "rejoined": delivered}).items():
            found = db.execute(f"select * from {table} where {rows}", holding.values)
            target.conn.executemany(f"insert into {table} values ({', '.join('?' * len(found.description))})", found)


def confirm(db: Database, exam: str, code: str) -> None:
    db.execute("insert or ignore into confirmations values (?, ?)", [exam, code])


def confirmations(db: Database, exam: str) -> set[str]:
    return {code for (code,) in db.execute("select code from confirmations where exam = ?", [exam])}


def mark_delivered(db: Database, holding: Holding) -> None:
    db.execute(f"delete from outbox where test in {_TESTS}", holding.values)


def delete(db: Database, holdings: Collection[Holding]) -> None:
    """The packs stay, with what was done to the exams as a whole. The files go with the next sweep."""
    db.execute("pragma secure_delete = on")
    db.execute("pragma defer_foreign_keys = on")
    for holding in holdings:
        for path in _files(db, holding):
            files.discard(db, path)
        mark_delivered(db, holding)
        for statement in _deletions():
            db.execute(statement, holding.values)


def _files(db: Database, holding: Holding) -> Iterator[str]:
    yield from _all(db, f"select file from tests where id in {_TESTS} and file is not null", holding.values)
    yield from map(scan_name, hashes(db, holding))


def _deletions() -> Iterator[str]:
    yield f"""
        delete from batches where name in (select batch from tests where id in {_TESTS})
            and name not in (select batch from tests where id not in {_TESTS} and status != 'withdrawn')"""
    yield f"delete from answers where test in (select serial from tests where id in {_TESTS})"
    yield f"""
        delete from actions where id in {_ACTIONS} and kind not in {tuple(map(str, actions.OF_AN_EXAM))}
            and id not in (select action from decisions where scan not in {_SCANS})"""
    yield from (f"delete from {table} where {_ROWS[table]}" for table in ("decisions", "runs"))
    yield f"delete from pages where scan in {_SCANS}"
    yield from (f"delete from {table} where {_ROWS[table]}" for table in ("tests", "rejoined", "results"))
    yield f"""
        update scans set state = '{State.PURGED}', sha256 = null, digests = x'', frames = 0, name = '', path = x'',
            inode = '', signature = null where id in {_SCANS}"""


def count_purges(db: Database) -> int:
    return int(db.execute("select count(*) from actions where kind = ?", [actions.Kind.PURGE]).fetchone()[0])
