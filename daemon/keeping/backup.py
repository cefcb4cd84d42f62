"""Backs up a box or an office while it runs."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from daemon.access.accounts import ACCOUNTS, SPENT
from daemon.access.serving import CERTIFICATES
from daemon.folder import DATABASE, ENROLMENT, scan_name
from daemon.keeping import bundle, signing
from daemon.office.store import OfficeFolder
from daemon.office.store.schema import SCHEMA
from daemon.store import BOX, Schema, open_to_read
from pipeline.errors import DataError

log = logging.getLogger(__name__)

# A scan that grows takes the place of its shorter copy, perhaps just after the database was copied.
TRIES = 5
_COMMON = (ENROLMENT, ACCOUNTS, f"{SPENT}*", *CERTIFICATES)
_PASSING = (".pid", "-wal", "-shm")


@dataclass(frozen=True)
class Kind:
    database: str
    schema: Schema
    kept: tuple[str, ...]  # patterns for the folder's other entries. The rest is derived, or belongs to the machine


KINDS = {
    "box": Kind(DATABASE, BOX, (*_COMMON, signing.OWN_KEY, "exams", "scans")),
    "office": Kind(OfficeFolder(Path()).database.name, SCHEMA, (*_COMMON, "broker", "archives")),
}


class BackupManifest(bundle.Manifest):
    backup_of: Literal["box", "office"]


def kind_in(data: Path) -> str | None:
    return next((name for name, kind in KINDS.items() if (data / kind.database).exists()), None)


def back_up(data: Path) -> Iterator[bytes]:
    """Files go first and the database last, so that little is left to fetch of what the database names."""
    if (name := kind_in(data)) is None:
        raise DataError(f"{data} holds no gradebox database")
    kind, writer = KINDS[name], bundle.Writer()
    yield from _add_new(writer, data, kind)
    with bundle.scratch() as scratch:
        for _ in range(TRIES):
            named = _snapshot(data, kind, scratch / kind.database)
            yield from _add_new(writer, data, kind)
            if not (lacking := [path for path, sha256 in named.items() if writer.files.get(path) != sha256]):
                break
        yield from writer.add(kind.database, scratch / kind.database)
    for path in lacking:
        log.warning("The box's copy %s is missing or damaged. Its results are in the backup all the same.", path)
    yield from writer.finish(BackupManifest.model_validate({"backup_of": name, "files": writer.files}))


def _add_new(writer: bundle.Writer, data: Path, kind: Kind) -> Iterator[bytes]:
    entries = sorted(entry for pattern in kind.kept for entry in data.glob(pattern))
    for path in (path for entry in entries for path in (entry, *sorted(entry.rglob("*")))):
        name = path.relative_to(data).as_posix()
        if name not in writer.files and path.is_file() and not ("/." in name or name.endswith(_PASSING)):
            with suppress(FileNotFoundError):  # superseded just now
                yield from writer.add(name, path)


def _snapshot(data: Path, kind: Kind, target: Path) -> dict[str, str]:
    """Gives the scans that the copy names, each with the hash that it must have."""
    with open_to_read(data / kind.database, kind.schema) as db, closing(sqlite3.connect(target)) as copy:
        try:
            db.conn.backup(copy)
        except sqlite3.Error as error:
            raise DataError(f"the database cannot be copied to {bundle.SCRATCH}: {error}") from error
        hashes = copy.execute("select sha256 from scans where sha256 is not null") if kind.schema is BOX else ()
        return {scan_name(sha256): sha256 for (sha256,) in hashes}
