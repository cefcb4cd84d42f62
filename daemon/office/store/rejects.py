"""Malformed messages, set aside for a person to look at."""

import hashlib
import logging
from typing import Any

from daemon.store import Database, events

log = logging.getLogger(__name__)

# Junk must not fill the disk. A box keeps a result that got no receipt, so nothing is lost with these.
KEPT, KEPT_BYTES, REASON_LENGTH = 1000, 1 << 16, 300


def add(db: Database, topic: str, payload: bytes, reason: str) -> None:
    digest = hashlib.sha256(topic.encode() + b"\0" + payload).hexdigest()
    ((row, times),) = db.execute(
        """
        insert into rejects values (?, ?, ?, ?, ?, 1)
        on conflict do update set times = times + 1, at = excluded.at returning rowid, times""",
        [digest, topic[:REASON_LENGTH], reason[:REASON_LENGTH], payload[:KEPT_BYTES], events.now()],
    ).fetchall()
    db.execute("delete from rejects where rowid <= ?", [row - KEPT])
    if times == 1:
        log.warning("Set aside a malformed message on %s.", topic[:REASON_LENGTH])


def latest(db: Database, count: int) -> list[dict[str, Any]]:
    query = "select topic, reason, at, times, substr(payload, 1, 200) as start from rejects order by rowid desc limit ?"
    return [row | {"start": (row["start"] or b"").decode(errors="replace")} for row in db.query(query, [count])]


def count(db: Database) -> int:
    return int(db.execute("select count(*) from rejects").fetchone()[0])


def clear(db: Database) -> None:
    db.execute("delete from rejects")
