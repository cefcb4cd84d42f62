"""The files that the inbox has shown, each in its place in its stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from daemon.store import Database
from pipeline.scans.base import DIGEST_BYTES


class State(StrEnum):
    SEEN = "seen"  # holds its place until it is copied
    UNFINISHED = "unfinished"  # was tried, and does not parse to its end yet
    WHOLE = "whole"
    REPEAT = "repeat"  # brings no page that the box lacks
    UNREADABLE = "unreadable"
    GONE = "gone"  # vanished before it was whole
    PURGED = "purged"  # only keeps its neighbours apart


@dataclass(frozen=True)
class ScanRow:
    id: int
    stream: str
    place: int
    follows: bool
    out_of_turn: bool
    name: str
    path: bytes
    inode: str
    modified: float
    signature: str | None
    state: State
    sha256: str | None
    frames: int
    digests: bytes

    @property
    def is_gap(self) -> bool:
        """It may hold the end of one test and the start of the next, so no test runs on across it."""
        return self.state not in (State.WHOLE, State.REPEAT)

    @property
    def starts_anew(self) -> bool:
        return not self.follows or (self.out_of_turn and self.state is State.WHOLE)


_COLUMNS = ", ".join(field.name for field in fields(ScanRow))


def _select(db: Database, clause: str, values: Sequence[object] = ()) -> Iterator[ScanRow]:
    for row in db.query(f"select {_COLUMNS} from scans {clause}", values):
        yield ScanRow(state=State(row.pop("state")), **row)


def _first(db: Database, clause: str, values: Sequence[object]) -> ScanRow | None:
    return next(iter(list(_select(db, f"{clause} limit 1", values))), None)


def get(db: Database, scan: int) -> ScanRow:
    (row,) = _select(db, "where id = ?", [scan])
    return row


def latest_at(db: Database, path: bytes) -> ScanRow | None:
    return _first(db, "where path = ? order by id desc", [path])


def latest_copied(db: Database, path: bytes, inode: str) -> ScanRow | None:
    """What the box last took from this file, under this name or, if it was renamed, another."""
    return _first(db, "where (path = ? or inode = ?) and +sha256 is not null order by id desc", [path, inode])


def latest_read(db: Database) -> ScanRow | None:
    done = "+state in ('whole', 'unreadable') and id not in (select scan from unread)"
    return _first(db, f"where {done} order by id desc", [])


def with_content(db: Database, sha256: str) -> list[ScanRow]:
    return list(_select(db, "where sha256 = ?", [sha256]))


def starting_with(db: Database, digest: bytes) -> list[ScanRow]:
    return list(_select(db, f"where substr(digests, 1, {DIGEST_BYTES}) = ? and +state = 'whole'", [digest]))


def unsettled_paths(db: Database) -> list[bytes]:
    """Files for which it matters whether they are still in the inbox."""
    query = "select path from scans where state in ('seen', 'unfinished', 'unreadable', 'repeat') and path != x''"
    return [path for (path,) in db.execute(query)]


def backwards(db: Database, stream: str) -> Iterator[ScanRow]:
    return _select(db, "where stream = ? order by place desc", [stream])


def original_before(db: Database, scan: ScanRow) -> ScanRow | None:
    clause = "where stream = ? and place < ? and +state != 'repeat' order by place desc"
    return _first(db, clause, [scan.stream, scan.place])


def broken(db: Database, stream: str) -> list[ScanRow]:
    return list(_select(db, "where state in ('unfinished', 'unreadable', 'gone') and stream = ?", [stream]))


def between(db: Database, stream: str, first: int, end: int) -> list[ScanRow]:
    return list(_select(db, "where stream = ? and place >= ? and place < ? order by place", [stream, first, end]))


def insert(db: Database, stream: str, place: int, **columns: Any) -> int:
    db.execute("update scans set place = place + 1 where stream = ? and place >= ?", [stream, place])
    row = {"stream": stream, "place": place, "state": State.SEEN, "uncut": 0, **columns}
    cursor = db.execute(f"insert into scans ({', '.join(row)}) values ({', '.join('?' * len(row))})", [*row.values()])
    return cursor.lastrowid or 0


def update(db: Database, scan: int, **columns: Any) -> None:
    db.execute(f"update scans set {' = ?, '.join(columns)} = ? where id = ?", [*columns.values(), scan])


def delete(db: Database, scan: ScanRow) -> None:
    if after := _first(db, "where stream = ? and place > ? order by place", [scan.stream, scan.place]):
        cut_again(db, after.id)
    elif before := _first(db, "where stream = ? and place < ? order by place desc", [scan.stream, scan.place]):
        cut_again(db, before.id, before.frames)  # the stream ends there after all
    db.execute("delete from scans where id = ?", [scan.id])


def cut_again(db: Database, scan: int, frame: int = 0) -> None:
    db.execute("update scans set uncut = min(coalesce(uncut, ?), ?) where id = ?", [frame, frame, scan])


def first_uncut(db: Database) -> list[tuple[str, int, int]]:
    """For each stream that has changed: the place and frame of the first change."""
    return db.execute("select stream, min(place), uncut from scans where uncut is not null group by stream").fetchall()


def mark_cut(db: Database, stream: str, end: int) -> None:
    db.execute("update scans set uncut = null where uncut is not null and stream = ? and place < ?", [stream, end])


def first_busy(db: Database, stream: str) -> int | None:
    """The first place whose file is about to be copied or has frames to be read."""
    query = """
        select min(place) from (
            select min(place) as place from scans where state = 'seen' and stream = :stream
            union all
            select place from (select distinct scan from unread) cross join scans on id = scan where stream = :stream
        )"""
    place: int | None = db.execute(query, {"stream": stream}).fetchone()[0]
    return place
