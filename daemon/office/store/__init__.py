"""The office's database. The collector, the pages and the commands all write to it, strictly one at a time.

SQLite before 3.51 can corrupt a WAL database when two connections write or checkpoint at once, so every write takes a
file lock first.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from daemon import disk
from daemon.folder import LOCK, DataFolder
from daemon.office.store.candidates import folded
from daemon.office.store.schema import SCHEMA
from daemon.store import Database, events, open_to_read, open_to_write
from pipeline.errors import DataError

WRITE_LOCK = "write.lock"


@dataclass(frozen=True)
class OfficeFolder:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "office.db"

    @property
    def archives(self) -> Path:
        return self.root / "archives"

    def archive(self, name: str) -> DataFolder:
        return DataFolder(self.archives / name)

    @contextmanager
    def read(self) -> Iterator[Database]:
        """One moment's state."""
        with open_to_read(self.database, SCHEMA) as db, db.atomic():
            yield db

    def open(self) -> Database:
        """Makes the folder and the database if need be. Write only within `transaction`."""
        if DataFolder(self.root).database.exists():
            raise DataError(f"{self.root} is a box's data folder; give the office one of its own")
        with self._usable():
            self.root.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
            with disk.locked(self.root / WRITE_LOCK):
                db = open_to_write(self.database, SCHEMA)
        db.register_function(folded, deterministic=True, name="lower")  # SQLite's own knows only ASCII
        return db

    @contextmanager
    def transaction(self, db: Database) -> Iterator[None]:
        with disk.locked(self.root / WRITE_LOCK), db.atomic():
            yield

    @contextmanager
    def change(self, may_be_new: bool = False) -> Iterator[Database]:
        """One transaction on a connection of its own."""
        if not (may_be_new or self.database.exists()):
            raise DataError(f"{self.root} holds no office; start with `gradebox fleet init` or `gradebox office`")
        with self._usable(), closing(self.open()) as db, self.transaction(db):
            yield db

    @contextmanager
    def collecting(self) -> Iterator[Database]:
        """The lock outlasts the connection, since a restore moves the database as soon as it is free."""
        with ExitStack() as held:
            with self._usable():
                self.root.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
                try:
                    held.enter_context(disk.locked(self.root / LOCK, wait=False))
                except BlockingIOError:
                    raise DataError(f"{self.root} is in use by another gradebox; stop that one first") from None
            yield held.enter_context(closing(self.open()))

    @contextmanager
    def _usable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise DataError(f"{self.root} cannot be used: {error}") from error


def record(db: Database, by: str, deed: str) -> None:
    db.execute("insert into deeds (at, by, deed) values (?, ?, ?)", [events.now(), by, deed])
