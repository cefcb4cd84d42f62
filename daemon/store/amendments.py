"""Files that an admin has put in place of a pack's own. The pack itself is never written to: it may not be ours."""

import hashlib
from collections.abc import Mapping

from daemon.store import Database

_STANDING = "amendments cross join actions on id = action and undone_by is null"


def add(db: Database, action: int, own: Mapping[str, bytes], changes: Mapping[str, bytes | None]) -> None:
    rows = [(action, name, _digest(own, name), content) for name, content in changes.items()]
    db.conn.executemany("insert into amendments values (?, ?, ?, ?)", rows)


def standing(db: Database) -> set[int]:
    return {action for (action,) in db.execute(f"select action from {_STANDING}")}


def applied(db: Database, exam: str, own: Mapping[str, bytes]) -> dict[str, bytes]:
    """The later change wins, so an amendment lapses when the pack's own file changes."""
    files: dict[str, bytes | None] = dict(own)
    query = f"select name, replaces, content from {_STANDING} where exam = ? order by action"
    files |= {name: content for name, replaces, content in db.execute(query, [exam]) if replaces == _digest(own, name)}
    return {name: content for name, content in files.items() if content is not None}


def _digest(files: Mapping[str, bytes], name: str) -> str:
    return hashlib.sha256(files.get(name, b"")).hexdigest()
