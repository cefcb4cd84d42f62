"""Things that happened to the box, for the status page."""

import logging
import sqlite3
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from typing import Any

from daemon.store import Database

log = logging.getLogger(__name__)

KEPT = 1000
STARTED, STOPPED = "started", "stopped"


def now() -> str:
    """For people to read. Nothing is ordered or timed by it, since the clock may step."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def note(db: Database, code: str, message: str) -> None:
    log.log(logging.INFO if code in (STARTED, STOPPED) else logging.WARNING, "%s", message)
    # On a full disk the log must do, unless the note is part of something larger, which must then fail too.
    with nullcontext() if db.conn.in_transaction else suppress(sqlite3.OperationalError), db.atomic():
        newest = db.execute("insert into events (at, code, message) values (?, ?, ?)", [now(), code, message]).lastrowid
        db.execute("delete from events where id <= ? - ? and code != ?", [newest, KEPT, STARTED])


def was_cut_short(db: Database) -> bool:
    """Whether the daemon's last run began and never ended."""
    last = db.execute("select code from events where code in (?, ?) order by id desc limit 1", [STARTED, STOPPED])
    return bool(last.fetchone() == (STARTED,))


def latest(db: Database, count: int) -> list[dict[str, Any]]:
    query = "select at, code, message from events where code not in (?, ?) order by id desc limit ?"
    return list(db.query(query, [STARTED, STOPPED, count]))
