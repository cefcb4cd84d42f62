"""The boxes: what each says of itself, and whether the office holds what it holds."""

import json
import uuid

from daemon.office.store import candidates, tests
from daemon.store import Database, events
from daemon.sync.messages import Counts, Status
from daemon.sync.seals import written
from pipeline.errors import ConfigError

# A twin is back within seconds, and long before this many restarts.
MARKS_KEPT = 40


def add(db: Database, device: str) -> None:
    db.execute("insert or ignore into boxes (device) values (?)", [device])


def require(db: Database, device: str) -> None:
    if not db.execute("select 1 from boxes where device = ?", [device]).fetchone():
        raise ConfigError(f"the office knows no box {device!r}")


def names(db: Database, revoked: bool = False) -> list[str]:
    return [name for (name,) in db.execute("select device from boxes where revoked = ? order by 1", [revoked])]


def public_key(db: Database, device: str) -> str | None:
    row = db.execute("select public_key from boxes where device = ?", [device]).fetchone()
    return row[0] if row else None


def last_seen(db: Database, device: str) -> str:
    """Empty if never."""
    return db.execute("select seen from boxes where device = ?", [device]).fetchone()[0] or ""


def mark_seen(db: Database, device: str) -> None:
    db.execute("update boxes set seen = ? where device = ?", [events.now(), device])


def take_status(db: Database, device: str, status: Status) -> None:
    db.execute("update boxes set online = ? where device = ?", [status.online, device])
    if status.online:
        db.execute("update boxes set status = ? where device = ?", [status.model_dump_json(), device])
        if status.centre:
            set_centre(db, device, status.centre)
        _take_marks(db, device, status.marks)


def _take_marks(db: Database, device: str, marks: list[str]) -> None:
    last, old = map(json.loads, db.execute("select marks, old_marks from boxes where device = ?", [device]).fetchone())
    if marks != last:
        left = [*old, *(mark for mark in last if mark not in marks)][-MARKS_KEPT:]
        query = "update boxes set marks = ?, old_marks = ?, twins = twins or ? where device = ?"
        db.execute(query, [json.dumps(marks), json.dumps(left), not set(marks).isdisjoint(old), device])


def has_twins(db: Database, device: str) -> bool:
    return db.execute("select 1 from boxes where device = ? and twins", [device]).fetchone() is not None


def forget_twins(db: Database, device: str) -> None:
    db.execute("update boxes set marks = '[]', old_marks = '[]', twins = 0 where device = ?", [device])


def set_centre(db: Database, device: str, centre: str | None) -> None:
    if db.execute(
        "update boxes set centre = ? where device = ? and centre is not ?", [centre, device, centre]
    ).rowcount:
        candidates.recount_box(db, device)


def take_counts(db: Database, device: str, counts: Counts) -> None:
    db.execute("update boxes set counts = ? where device = ?", [counts.model_dump_json(), device])


def open_round(db: Database, device: str) -> str | None:
    """A box that the collector has heard of has no row if storing its first message failed."""
    row = db.execute("select round from boxes where device = ?", [device]).fetchone()
    return row[0] if row else None


def ask_for_all(db: Database, device: str) -> None:
    """Starts a round: the box sends every test again, and what it does not send, it has lost."""
    db.execute("update boxes set round = ? where device = ?", [uuid.uuid4().hex, device])
    db.execute("update tests set confirmed = 0 where device = ?", [device])


def audit(db: Database, device: str, counts: Counts) -> bool:
    """Compares the two sides once the box has nothing left to send. Says whether it must be asked for everything."""
    if counts.outbox != 0 or counts.seal is None:
        return False
    if name := open_round(db, device):
        if counts.round != name:
            return True
        for test in tests.select(db, "where device = ? and not confirmed and not forgotten", [device]):
            tests.put(db, test, test._replace(forgotten=True))
        db.execute("update boxes set round = null where device = ?", [device])
    seal, last = db.execute("select seal, mismatch from boxes where device = ?", [device]).fetchone()
    mismatch = None if written(seal) == counts.seal else f"{written(seal)} {counts.seal}"
    db.execute("update boxes set mismatch = ? where device = ?", [mismatch, device])
    if mismatch in (None, last):  # the same round again would end the same way
        return False
    ask_for_all(db, device)
    return True
