"""What people have done, and the decisions about pages that came of it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from daemon.store import Database, events
from pipeline.assembly import Act, Decision, Position


class Kind(StrEnum):
    REPAIR = "repair"
    ANSWER = "answer"
    VOID_BATCH = "void-batch"
    BATCH = "batch"
    AMEND = "amend"
    CLOSE = "close"
    PURGE = "purge"


OF_AN_EXAM = (Kind.AMEND, Kind.CLOSE, Kind.PURGE)


@dataclass(frozen=True)
class Action:
    id: int
    at: str
    who: str
    kind: str
    exam: str | None
    test: str | None
    summary: str
    undone_at: str | None
    undone_by: str | None

    @property
    def can_be_undone(self) -> bool:
        """A batch is simply edited again."""
        return self.undone_by is None and self.kind not in (Kind.BATCH, Kind.PURGE)

    @property
    def is_an_admins(self) -> bool:
        return self.kind in (Kind.AMEND, Kind.VOID_BATCH)


_COLUMNS = ", ".join(field.name for field in fields(Action))
_STANDING = "decisions cross join actions on actions.id = action and undone_by is null"
_PAGES = "pages on (pages.scan, pages.frame, pages.half) = (decisions.scan, decisions.frame, decisions.half)"


def _select(db: Database, clause: str, *values: object) -> list[Action]:
    return [Action(*row) for row in db.execute(f"select {_COLUMNS} from actions {clause}", values)]


def add(db: Database, who: str, kind: Kind, summary: str, exam: str | None, test: str | None, detail: Any) -> int:
    query = "insert into actions (at, who, kind, exam, test, summary, detail) values (?, ?, ?, ?, ?, ?, ?)"
    return db.execute(query, [events.now(), who, kind, exam, test, summary, json.dumps(detail)]).lastrowid or 0


def decide(db: Database, action: int, decisions: Iterable[tuple[Position, Decision]]) -> None:
    db.conn.executemany(
        "insert into decisions (action, scan, frame, half, act, subject, value, seen) values (?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (action, *at, each.act, each.subject, json.dumps(each.value), json.dumps(each.seen))
            for at, each in decisions
        ],
    )


def undo(db: Database, action: int, who: str) -> None:
    db.execute("update actions set undone_at = ?, undone_by = ? where id = ?", [events.now(), who, action])


def put_in_effect(db: Database, action: int) -> list[str]:
    """Queues the work that an action or its undoing calls for, and gives the tests concerned."""
    named = f"select pages.scan, pages.frame from decisions cross join {_PAGES} where action = ? and act = ?"
    db.execute(f"insert or ignore into unread {named}", [action, Act.NAME])
    holders = f"select pages.test from decisions cross join {_PAGES} where action = ?"
    rows = db.execute(f"update tests set stale = 1 where id in ({holders}) returning id", [action]).fetchall()
    return [test for (test,) in rows]


def get(db: Database, action: int) -> Action | None:
    return next(iter(_select(db, "where id = ?", action)), None)


def latest(db: Database, count: int, before: int) -> list[Action]:
    return _select(db, "where id < ? order by id desc limit ?", before, count)


def of_test(db: Database, test: str) -> list[Action]:
    on_its_pages = "select action from pages cross join decisions using (scan, frame, half) where pages.test = ?"
    return _select(
        db, f"where id in ({on_its_pages} union select id from actions where test = ?) order by id desc", test, test
    )


def of_exam(db: Database, exam: str) -> list[Action]:
    return _select(db, "where kind in (?, ?, ?) and exam = ? order by id desc", *OF_AN_EXAM, exam)


def on_pages(db: Database, column: str, value: object) -> dict[Position, list[Decision]]:
    """The decisions in force on the pages of a run or a test."""
    query = f"""
        select scan, frame, half, act, subject, value, seen, who, at, decisions.id
        from pages cross join decisions using (scan, frame, half) cross join actions on actions.id = action
        where pages.{column} = ? and undone_by is null order by decisions.id"""
    found: dict[Position, list[Decision]] = defaultdict(list)
    for scan, frame, half, act, subject, decided, seen, *signature in db.execute(query, [value]):
        decision = Decision(Act(act), subject, json.loads(decided), json.loads(seen), *signature)
        found[Position(scan, frame, half)].append(decision)
    return found


def runs_under(db: Database, subjects: Collection[str]) -> set[int]:
    """Those with a page that is tied or discarded under one of these names."""
    query = f"select distinct run from {_STANDING} cross join {_PAGES} where subject = ? and run is not null"
    return {run for subject in subjects for (run,) in db.execute(query, [subject])}


def typed_over(db: Database, read: str | None) -> list[str]:
    """The ids that people have typed in place of this one."""
    query = f"select value from {_STANDING} where subject = ? and act = ?"
    return [json.loads(value) for (value,) in db.execute(query, [read, Act.CANDIDATE])] if read else []


def named_frames(db: Database, scan: int) -> dict[int, tuple[str, int]]:
    """The exam and page that people have said each to be."""
    query = f"select frame, subject, value from {_STANDING} where scan = ? and act = ? order by decisions.id"
    return {frame: (exam, json.loads(page)) for frame, exam, page in db.execute(query, [scan, Act.NAME])}


def closings(db: Database) -> dict[str, dict[str, Any]]:
    """By exam. A closing lapses when another test of the exam arrives."""
    query = """
        select exam, who, at, json_extract(detail, '$.reason') from actions
        where kind = ? and undone_by is null and not exists
            (select 1 from tests where serial > json_extract(detail, '$.newest') and +tests.exam = actions.exam)
        order by id"""
    return {exam: {"by": by, "at": at, "reason": reason} for exam, by, at, reason in db.execute(query, [Kind.CLOSE])}
