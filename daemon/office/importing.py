"""Imports a box's archive. Its results are taken as if they had come over MQTT, and its scans are kept for appeals."""

import hashlib
import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any, BinaryIO

from daemon import disk
from daemon.folder import DataFolder, scan_name
from daemon.keeping import bundle, signing
from daemon.keeping.archive import ArchiveManifest
from daemon.office import receiving
from daemon.office.store import OfficeFolder, archives, boxes, record, tests
from daemon.store import Database, events, holdings, open_to_read, open_to_write, outbox
from daemon.store.holdings import Holding
from daemon.sync.messages import RESULT
from daemon.sync.seals import seal_of
from pipeline.errors import DataError

log = logging.getLogger(__name__)


def import_archive(folder: OfficeFolder, file: BinaryIO, by: str, trust: str | None = None) -> dict[str, Any]:
    """Gives its row of `archives`. Importing one again changes nothing."""
    reader = bundle.Reader(file)
    manifest = reader.manifest(ArchiveManifest, "the archive of an exam")
    name = hashlib.sha256(reader.manifest_bytes).hexdigest()
    with folder.change() as db:
        _check_signature(db, reader, manifest, trust)
    place = folder.archive(name)
    _shelve(reader, manifest, place)
    with open_to_read(place.database) as source, folder.change() as db:
        if not archives.select(db, "name", name):
            _take(db, source, manifest, name)
            record(db, by, f"Imported an archive of {manifest.exam} from {manifest.device}, made {manifest.made}.")
        return archives.select(db, "name", name)[0]


def bring_up_to_date(folder: OfficeFolder) -> None:
    """An archive holds a box's database, which a later release must migrate before it can read it."""
    for database in folder.archives.glob("[!.]*/*.db"):
        try:
            open_to_read(database).close()
        except DataError:
            log.info("Bringing %s up to date.", database)
            _migrate(database)


def _migrate(database: Path) -> None:
    with open_to_write(database) as db:
        if db.execute("pragma quick_check").fetchone() != ("ok",):
            raise DataError("the archive's database is damaged")
        db.disable_wal()


def _check_signature(db: Database, reader: bundle.Reader, manifest: ArchiveManifest, trust: str | None) -> None:
    key, device = manifest.public_key, manifest.device
    if not signing.is_signed(key, reader.manifest_bytes, reader.signature):
        raise DataError("the archive's signature does not fit; it was changed after the box made it")
    if key != boxes.public_key(db, device) and trust != signing.fingerprint(key):
        raise DataError(
            f"the archive is not signed with a key that is enrolled for {device}: the box is unknown, revoked or was "
            "enrolled anew. If you believe it, give --trust with the key that the box shows for its archives"
        )


def _shelve(reader: bundle.Reader, manifest: ArchiveManifest, place: DataFolder) -> None:
    """One that is there already is checked against the file all the same, and gets back what it has lost."""
    place.root.parent.mkdir(disk.PRIVATE, exist_ok=True)
    unpacked = DataFolder(Path(tempfile.mkdtemp(prefix=".", dir=place.root.parent)))
    try:
        reader.unpack(manifest, unpacked.root)
        disk.write_private(unpacked.root / bundle.MANIFEST, reader.manifest_bytes)
        disk.write_private(unpacked.root / bundle.SIGNATURE, reader.signature)
        _migrate(unpacked.database)
        with open_to_read(unpacked.database) as source:
            for sha256 in holdings.hashes(source, holdings.of(source, manifest.exam)):
                if manifest.files.get(scan_name(sha256)) != sha256:
                    raise DataError(f"the archive lacks the scan {sha256}")
        shutil.rmtree(place.root, ignore_errors=True)
        disk.install(unpacked.root, place.root)
    finally:
        shutil.rmtree(unpacked.root, ignore_errors=True)


def _take(db: Database, source: Database, manifest: ArchiveManifest, name: str) -> None:
    device, holding = manifest.device, holdings.of(source, manifest.exam)
    boxes.add(db, device)
    earlier = archives.select(db, "device", device)
    if any(row["installation"] != manifest.installation for row in earlier[:1]):
        log.warning("The last archive of %s came from another installation. Check that the name is one box's.", device)
    row = manifest.model_dump(include={"device", "installation", "exam", "made"})
    row |= {"name": name, "at": events.now(), "tests": len(holding.tests), "code": holdings.code(source, holding)}
    is_latest = manifest.made > boxes.last_seen(db, device) and all(manifest.made >= row["made"] for row in earlier)
    _take_results(db, source, holding, device, db.table("archives").insert(row).last_rowid or 0, is_latest)
    if is_latest:
        _take_word(db, manifest)


def _take_results(db: Database, source: Database, holding: Holding, device: str, archive: int, is_latest: bool) -> None:
    for (test,) in source.execute("select distinct test from results").fetchall():
        revisions = source.execute("select id, body from results where test = ? order by revision", [test]).fetchall()
        for number, body in revisions:
            lineage, payload = outbox.lineage(source, test, number), body.encode()
            receiving.receive(db, arrival := receiving.Arrival(device, payload, RESULT.validate_json(payload), lineage))
        if is_latest:
            receiving.take_over(db, arrival)
        if test in holding.tests:
            archives.note_test(db, archive, device, test, seal_of(payload))


def _take_word(db: Database, manifest: ArchiveManifest) -> None:
    """Of a box that has no network now, this is the latest that the office hears."""
    held, still_there = tests.select(db, "where device = ?", [manifest.device]), set(manifest.tests)
    unsent = len(still_there - {test.id for test in held})
    boxes.take_counts(db, manifest.device, manifest.counts.model_copy(update={"outbox": unsent}))
    for test in held:
        if not (test.forgotten or test.id in still_there):
            tests.put(db, test, test._replace(forgotten=True))
