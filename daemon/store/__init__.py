"""The SQLite database. One connection writes, in the main loop; pages and commands open their own to read.

Each module holds the queries of one table or two. Callers make the transactions, with `db.atomic()`.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlite_utils import Database

from daemon.store.schema import VERSION, migrations
from pipeline.errors import DataError

__all__ = ["Database", "open_to_read", "open_to_write"]


def open_to_write(path: Path) -> Database:
    if path.exists():
        _version(path)
    db = Database(path, execute_plugins=False)
    db.enable_wal()
    db.execute("pragma synchronous = full")  # anything less can lose a commit in a power cut
    db.execute("pragma foreign_keys = on")
    db.execute("pragma journal_size_limit = 16000000")
    migrations.apply(db)
    return db


def open_to_read(path: Path) -> Database:
    if not path.is_file():
        raise DataError(f"{path.parent} holds no gradebox database")
    if _version(path) < VERSION:
        raise DataError(f"{path} must be brought up to date first; start `gradebox serve` on it")
    return Database(_read_only(path), execute_plugins=False)


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _version(path: Path) -> int:
    try:
        with closing(_read_only(path)) as connection:
            version: int = connection.execute("pragma user_version").fetchone()[0]
    except sqlite3.Error as error:
        raise DataError(f"{path} cannot be opened: {error}") from error
    if version > VERSION:
        raise DataError(f"{path} was written by a newer gradebox (schema {version}, not {VERSION}); install that one")
    return version
