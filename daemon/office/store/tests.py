"""The tests that the office holds. Every change goes through `put`, which keeps the running totals true."""

import json
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from daemon.office.store import candidates
from daemon.store import Database
from daemon.store.tests import WITHDRAWN


class Override(NamedTuple):
    by: str
    kind: str  # "answer" or "id" in place of a sure reading, or "typed" for an id that was not read
    field: str
    read: Any
    value: Any
    at: str


class Held(NamedTuple):
    """A row of `tests`, which the schema explains."""

    serial: int | None
    device: str
    id: str
    current: int
    revision: int
    seal: str
    exam: str
    candidate: str | None
    status: str
    overrides: str
    aside: bool = False
    aside_for: int | None = None
    confirmed: bool = True
    forgotten: bool = False
    conflict: str | None = None
    lost: int | None = None

    @property
    def counts(self) -> bool:
        return self.status != WITHDRAWN and not self.aside

    @property
    def claim(self) -> tuple[str, str | None]:
        return self.exam, self.candidate

    def all_overrides(self) -> list[Override]:
        return list(map(Override._make, json.loads(self.overrides)))


_COLUMNS = ", ".join(Held._fields)
_PUT = f"insert or replace into tests ({_COLUMNS}) values ({', '.join('?' * len(Held._fields))})"


def select(db: Database, clause: str, values: Sequence[object] = ()) -> list[Held]:
    return list(map(Held._make, db.execute(f"select {_COLUMNS} from tests {clause}", values)))


def get(db: Database, device: str, test: str) -> Held | None:
    return next(iter(select(db, "where device = ? and id = ?", [device, test])), None)


def claiming(db: Database, exam: str, candidate: str | None) -> list[Held]:
    return [test for test in select(db, "where exam = ? and candidate = ?", [exam, candidate]) if test.counts]


def search(db: Database, start: str, count: int) -> list[Held]:
    """By the start of the candidate's id or the test's. With no text, the latest."""
    if not start:
        return select(db, "order by serial desc limit ?", [count])
    span = [start, start + chr(sys.maxunicode), count]
    found = select(db, "where candidate >= ? and candidate < ? order by candidate limit ?", span)
    return found or select(db, "where id >= ? and id < ? limit ?", span)


def revisions(db: Database, test: Held) -> list[dict[str, Any]]:
    query = "select at, body from revisions where device = ? and test = ? order by revision desc, id desc"
    return [json.loads(body) | {"at": at} for at, body in db.execute(query, [test.device, test.id])]


def body(db: Database, revision: int) -> bytes:
    return bytes(db.execute("select body from revisions where id = ?", [revision]).fetchone()[0])


def put(db: Database, old: Held | None, new: Held) -> None:
    moved = old is not None and old.claim != new.claim
    if moved and new.aside_for:  # it was set aside as a second test of someone else
        new = new._replace(aside=False, aside_for=None)
    db.execute(_PUT, new)
    if old:
        _count(db, old, -1)
    _count(db, new, +1)
    for exam, candidate in {test.claim for test in (old, new) if test}:
        if candidate:
            candidates.recount(db, exam, candidate)
    for other in select(db, "where aside and aside_for = ?", [new.serial]) if moved else ():
        put(db, other, other._replace(aside=False, aside_for=None))  # what was kept instead has left


def _count(db: Database, test: Held, sign: int) -> None:
    if not test.forgotten:
        xor = "update boxes set seal = (seal | :seal) - (seal & :seal) where device = :device"
        db.execute(xor, {"seal": int(test.seal, 16), "device": test.device})
    if test.status == WITHDRAWN:
        return
    db.execute(
        "insert into tallies values (?, ?, ?, ?, ?, ?) on conflict do update set tests = tests + excluded.tests",
        [test.device, test.exam, test.status, test.aside, test.forgotten, sign],
    )
    for override in test.all_overrides():
        db.execute(
            "insert into override_tallies values (?, ?, ?, ?) on conflict do update set count = count + excluded.count",
            [test.device, override.by, override.kind, sign],
        )
