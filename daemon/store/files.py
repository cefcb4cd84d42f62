"""Which files the data folder should gain and lose. The intent is committed first, so a crash leaves no orphan."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from daemon.store import Database


class Leaf(NamedTuple):
    """A page of a filed TIFF."""

    scan: int
    frame: int | None  # None: the scan as it came, since no page of it can be decoded
    turn: int = 0
    half: int | None = None


class Plan(NamedTuple):
    test: str
    file: str
    leaves: tuple[Leaf, ...]


def plan(db: Database, test: str, file: str | None, leaves: Sequence[Leaf] = ()) -> None:
    layout = json.dumps(leaves)
    old_file, old_layout = db.execute("select file, layout from tests where id = ?", [test]).fetchone()
    if (old_file, old_layout) == (file, layout):
        return
    if old_file:
        discard(db, old_file)
    keep(db, file)
    db.execute("update tests set file = ?, layout = ?, filed = ? where id = ?", [file, layout, file is None, test])


def unfiled(db: Database, count: int) -> list[Plan]:
    rows = db.execute("select id, file, layout from tests where not filed order by result limit ?", [count])
    return [Plan(test, file, tuple(map(Leaf._make, json.loads(layout)))) for test, file, layout in rows]


def is_wanted(db: Database, wish: Plan) -> bool:
    query = "select 1 from tests where id = ? and file = ? and layout = ?"
    return db.execute(query, [wish.test, wish.file, json.dumps(wish.leaves)]).fetchone() is not None


def mark_filed(db: Database, test: str) -> None:
    db.execute("update tests set filed = 1 where id = ?", [test])


def discard(db: Database, path: str) -> None:
    db.execute("insert or ignore into garbage values (?)", [path])


def keep(db: Database, path: str | None) -> None:
    db.execute("delete from garbage where path = ?", [path])


def garbage(db: Database) -> list[str]:
    return [path for (path,) in db.execute("select path from garbage")]
