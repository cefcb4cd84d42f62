"""Tests and their results. A new revision and its outbox row are written here together, and nowhere else."""

import json
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from daemon.store import Database, events
from pipeline.assembly import Status, Test
from pipeline.results import Result

STATUSES = tuple(map(str, Status))
WITHDRAWN = "withdrawn"


class Stale(IntEnum):
    """What of a test must be worked out again. Stored."""

    RESULT = 1
    SCORE = 2


class Holder(NamedTuple):
    """A stored test, as far as others can clash with it or succeed it. Older ones sort first."""

    serial: int
    id: str
    exam: str | None
    copy: str | None
    candidate: str | None


def _holders(db: Database, clause: str, *values: object) -> set[Holder]:
    return set(map(Holder._make, db.execute(f"select serial, id, exam, copy, candidate from tests {clause}", values)))


def stale(db: Database, kind: Stale, among: int) -> set[Holder]:
    """Those of this kind among the oldest of any, so that no search runs through all of the other kind."""
    oldest = "select serial from tests where stale order by serial limit ?"
    return _holders(db, f"where serial in ({oldest}) and +stale = ?", among, kind)


def outdate_all(db: Database, exam: str, kind: Stale) -> None:
    query = "update tests set stale = ? where exam = ? and status != ? and stale != ?"
    db.execute(query, [kind, exam, WITHDRAWN, Stale.RESULT])


def outdate_doubtful(db: Database, exam: str, fields: Iterable[str]) -> None:
    """Those with an answer to one of these fields that waits for a person."""
    doubtful = "select test from answers indexed by answers_waiting where waits and exam = ? and field = ?"
    query = f"update tests set stale = ? where serial in ({doubtful})"
    db.conn.executemany(query, [(Stale.RESULT, exam, field) for field in fields])


def rescore(db: Database, test: str, change: Callable[[Result], Result | None]) -> None:
    """If `change` gives nothing, the result is left to be derived anew."""
    old = current(db, test) or {}
    if (new := change(old)) and new != old:
        _add_revision(db, test, new, old["revision"] + 1)
    db.execute("update tests set stale = ? where id = ?", [0 if new else Stale.RESULT, test])


def by_id(db: Database, ids: Iterable[str]) -> set[Holder]:
    return {holder for test in ids for holder in _holders(db, "where id = ?", test)}


def holding_run(db: Database, run: int) -> set[Holder]:
    return _holders(db, "where id in (select test from pages where run = ?)", run)


def holding_page(db: Database, position: Iterable[int]) -> set[Holder]:
    return _holders(db, "where id = (select test from pages where scan = ? and frame = ? and half = ?)", *position)


def claiming(db: Database, exam: str | None, copy: str | None, candidate: str | None) -> set[Holder]:
    by_copy = _holders(db, "where exam = ? and copy = ?", exam, copy)
    return by_copy | _holders(db, "where exam = ? and candidate = ?", exam, candidate)


def release_pages(db: Database, test: str) -> None:
    """As it is being derived again."""
    db.execute("update pages set test = null where test = ?", [test])
    db.execute("update tests set stale = 0 where id = ?", [test])


def give_pages(db: Database, test_id: str, test: Test) -> None:
    used = {page.position for page in test.used}
    query = "update pages set test = ?, used = ? where scan = ? and frame = ? and half = ?"
    db.conn.executemany(query, [(test_id, page.position in used, *page.position) for page in test.pages])


def place(db: Database, test: str, batch: str, needs_repair: bool) -> None:
    db.execute("update tests set batch = ?, open = ? where id = ?", [batch, needs_repair, test])


def current(db: Database, test: str) -> Result | None:
    row = db.execute("select body from tests join results on results.id = result where tests.id = ?", [test]).fetchone()
    return json.loads(row[0]) if row else None


def save(db: Database, test: str, result: Result, above: int = 0) -> bool:
    """Stores the result as the test's next revision, unless nothing has changed. `above` forces a revision above it."""
    old = current(db, test) or {"revision": 0}
    if not above and old == result | {"id": test, "revision": old["revision"]}:
        return False
    _add_revision(db, test, result, max(old["revision"], above) + 1)
    return True


def _add_revision(db: Database, test: str, result: Result, revision: int) -> None:
    body = json.dumps(result | {"id": test, "revision": revision}, separators=(",", ":"))
    stored = db.execute(
        "insert into results (test, revision, at, body) values (?, ?, ?, ?)", [test, revision, events.now(), body]
    ).lastrowid
    db.execute("insert or replace into outbox (result, test, revision) values (?, ?, ?)", [stored, test, revision])
    claims = (result["exam"], result["copy"], result["candidate"], result["status"])
    db.execute(
        """
        insert into tests (id, serial, result, revision, exam, copy, candidate, status, stale, layout, filed)
        values (?, ?, ?, ?, ?, ?, ?, ?, 0, '[]', 1)
        on conflict (id) do update set result = excluded.result, revision = excluded.revision, exam = excluded.exam,
            copy = excluded.copy, candidate = excluded.candidate, status = excluded.status""",
        [test, stored, stored, revision, *((None, None, None, WITHDRAWN) if result.get("withdrawn") else claims)],
    )


def withdraw(db: Database, test: str, unpublished: Result | None = None) -> None:
    """A discarded page is given a test that is withdrawn from its start. Only a void test comes with a result."""
    marks = {"withdrawn": True} | ({"void": True} if unpublished else {})
    save(db, test, (current(db, test) or unpublished or {}) | marks)
    db.execute("update tests set open = 0 where id = ?", [test])


def all_current(db: Database) -> Iterator[Result]:
    query = "select body from tests join results on results.id = result where status != ? order by serial"
    return (json.loads(body) for (body,) in db.execute(query, [WITHDRAWN]))


def counts(db: Database) -> dict[str, int]:
    found = dict(db.execute("select status, count(*) from tests group by status"))
    return {status: found.get(status, 0) for status in STATUSES}


def newest_result(db: Database) -> int:
    return int(db.execute("select coalesce(max(id), 0) from results").fetchone()[0])
