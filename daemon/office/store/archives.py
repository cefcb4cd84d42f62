"""The archives that the office has imported, and which of them shows each test."""

from typing import Any, NamedTuple

from daemon.store import Database
from daemon.sync.messages import Confirmation


class Shelved(NamedTuple):
    name: str  # of the archive
    made: str
    seal: str  # of the test's last revision in it


def of_test(db: Database, device: str, test: str) -> Shelved | None:
    query = "select name, made, seal from archived join archives on id = archive where archived.device = ? and test = ?"
    row = db.execute(query, [device, test]).fetchone()
    return Shelved(*row) if row else None


def note_test(db: Database, archive: int, device: str, test: str, seal: str) -> None:
    """Archives may come in any order, so one takes another's place only if it is no older."""
    query = """
        insert into archived values (:device, :test, :archive, :seal)
        on conflict do update set archive = :archive, seal = :seal
        where (select max(revision) from revisions where (device, test, seal) = (:device, :test, :seal))
            >= (select max(revision) from revisions where (device, test, seal) = (:device, :test, archived.seal))"""
    db.execute(query, {"device": device, "test": test, "archive": archive, "seal": seal})


def select(db: Database, column: str, value: str) -> list[dict[str, Any]]:
    return list(db.query(f"select * from archives where {column} = ? order by id desc", [value]))


def confirmations(db: Database, device: str) -> list[Confirmation]:
    return [Confirmation(exam=row["exam"], code=row["code"]) for row in select(db, "device", device)]
