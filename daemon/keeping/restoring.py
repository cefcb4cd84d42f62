"""Restores a backup. It is unpacked and checked aside, and whoever holds the folder then moves it in.

What was there is moved to replaced/. Each step is a rename, so the next start finishes what a power cut has broken off.
"""

import shutil
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from daemon import disk
from daemon.appliance import identity
from daemon.folder import LOCK, is_in_use
from daemon.keeping import bundle
from daemon.keeping.backup import KINDS, BackupManifest, Kind, kind_in
from daemon.store import BOX, events, open_to_read, open_to_write, tests
from pipeline.errors import DataError

UNPACKING, READY, MOVING = ".restore-unpacking", ".restore-ready-", ".restore-moving"
REPLACED = "replaced"
# As long as a daemon may be busy preparing an exam.
PATIENCE_SECONDS = 600


def restore(file: BinaryIO, data: Path, replace: bool) -> BackupManifest:
    reader = bundle.Reader(file)
    manifest = reader.manifest(BackupManifest, "a backup")
    kind = KINDS[manifest.backup_of]
    _check(manifest, data, replace)
    unpacked = data / UNPACKING
    data.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
    shutil.rmtree(unpacked, ignore_errors=True)
    unpacked.mkdir(disk.PRIVATE)
    try:
        reader.unpack(manifest, unpacked)
        _bring_up_to_date(unpacked, kind, manifest.made)
        disk.install(unpacked, data / f"{READY}{datetime.now(UTC):%Y%m%d-%H%M%S.%f}")
    finally:
        shutil.rmtree(unpacked, ignore_errors=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while is_pending(data):
        if time.monotonic() > deadline:
            raise DataError("the daemon does not let go of the folder; it takes up the backup when it is restarted")
        finish(data)
        time.sleep(0.1)
    return manifest


def is_pending(data: Path) -> bool:
    return any(data.glob(f"{READY}*")) or (data / MOVING).exists()


def finish(data: Path) -> None:
    """Does nothing while a daemon runs on the folder. That notices the backup, and calls this when it starts anew."""
    if not is_pending(data):
        return
    with disk.locked(data / f"restore.{LOCK}"):
        if is_in_use(data):
            return
        _move_in(data)
        for ready in sorted(data.glob(f"{READY}*")):
            _move_out(data, KINDS[kind_in(ready) or "box"], data / REPLACED / ready.name.removeprefix(READY))
            disk.install(ready, data / MOVING)
            _move_in(data)


def _check(manifest: BackupManifest, data: Path, replace: bool) -> None:
    kind, present = KINDS[manifest.backup_of], kind_in(data)
    tops = {Path(name.partition("/")[0]) for name in manifest.files}
    if Path(kind.database) not in tops or not all(any(map(top.match, (kind.database, *kind.kept))) for top in tops):
        raise DataError("the backup lacks its database, or holds files that belong in none")
    if present not in (None, manifest.backup_of):
        raise DataError(f"the backup is of the {manifest.backup_of}, and {data} is the {present}'s; give its --data")
    if present and not replace:
        with open_to_read(data / kind.database, kind.schema) as db:
            if db.execute("select 1 from " + ("scans" if kind.schema is BOX else "boxes")).fetchone():
                raise DataError(f"{data} is in use. Give --replace, and what it holds is moved to {REPLACED}/ in it")


def _bring_up_to_date(unpacked: Path, kind: Kind, made: str) -> None:
    with open_to_write(unpacked / kind.database, kind.schema) as db, db.atomic():
        if kind.schema is BOX:
            db.execute("update tests set filed = 0 where file is not null")
            events.note(db, "restored", f"The backup of {made} is restored.")
            events.note(db, events.STOPPED, "The restored tests' TIFFs are written again at the next start.")


def _move_out(data: Path, kind: Kind, aside: Path) -> None:
    for pattern in (f"{kind.database}*", *kind.kept, *tests.STATUSES, identity.FILE):
        for entry in list(data.glob(pattern)):
            aside.mkdir(disk.PRIVATE, parents=True, exist_ok=True)
            disk.install(entry, aside / entry.name)


def _move_in(data: Path) -> None:
    if (data / MOVING).exists():
        for entry in list((data / MOVING).iterdir()):
            disk.install(entry, data / entry.name)
        (data / MOVING).rmdir()
