"""Which files the data folder should gain and lose. The intent is committed first, so a crash leaves no orphan."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from daemon.store import Database, scans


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


def sweep(db: Database, root: Path, in_use: Collection[Path] = ()) -> None:
    """Deletes what was discarded."""
    if unused := [name for (name,) in db.execute("select path from garbage") if root / name not in in_use]:
        with db.atomic():
            for name in unused:
                if not scans.with_content(db, Path(name).name):  # the same bytes may have come again
                    (root / name).unlink(missing_ok=True)
                keep(db, name)
