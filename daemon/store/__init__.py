"""The SQLite database. One connection writes, in the main loop; pages and commands open their own to read.

Each module holds the queries of one table or two. Callers make the transactions, with `db.atomic()`.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database, Migrations

from daemon.store.schema import VERSION, migrations
from pipeline.errors import DataError

__all__ = ["Database", "Schema", "in_memory", "open_to_read", "open_to_write"]


class Schema(NamedTuple):
    migrations: Migrations
    version: int
    command: str  # the one that migrates


BOX = Schema(migrations, VERSION, "serve")


def open_to_write(path: Path, schema: Schema = BOX) -> Database:
    if path.exists():
        _version(path, schema)
    db = Database(path, execute_plugins=False)
    db.enable_wal()
    db.execute("pragma synchronous = full")  # anything less can lose a commit in a power cut
    db.execute("pragma foreign_keys = on")
    db.execute("pragma journal_size_limit = 16000000")
    schema.migrations.apply(db)
    return db


def open_to_read(path: Path, schema: Schema = BOX) -> Database:
    if not path.is_file():
        raise DataError(f"{path.parent} holds no gradebox database")
    if _version(path, schema) < schema.version:
        raise DataError(f"{path} must be brought up to date first; start `gradebox {schema.command}` on it")
    return Database(_read_only(path), execute_plugins=False)


def in_memory() -> Database:
    migrations.apply(db := Database(memory=True, execute_plugins=False))
    return db


def _read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _version(path: Path, schema: Schema) -> int:
    try:
        with closing(_read_only(path)) as connection:
            version: int = connection.execute("pragma user_version").fetchone()[0]
    except sqlite3.Error as error:
        raise DataError(f"{path} cannot be opened: {error}") from error
    if version > schema.version:
        versions = f"schema {version}, not {schema.version}"
        raise DataError(f"{path} was written by a newer gradebox ({versions}); install that one")
    return version
