"""Finds files that hold the same pages, and tells which of them stands where those were scanned."""

import hashlib
from pathlib import PurePath
from typing import NamedTuple

from daemon.intake.copying import Copy
from daemon.order import by_name, family, is_named_after
from daemon.store import Database, scans
from daemon.store.scans import ScanRow, State
from pipeline.scans.base import DIGEST_BYTES

EMPTY_SHA256 = hashlib.sha256().hexdigest()


class Rivals(NamedTuple):
    original: ScanRow | None = None  # it already holds all that the file does
    overtaker: ScanRow | None = None  # a second copy of the file, which was whole first and must give up its pages


def rivals(db: Database, row: ScanRow, copy: Copy) -> Rivals:
    """Two empty files are two scans that failed."""
    twins = scans.with_content(db, copy.sha256) if copy.sha256 and copy.sha256 != EMPTY_SHA256 else []
    if twin := next((twin for twin in twins if twin.state is not State.REPEAT), None):
        return Rivals(overtaker=twin) if not copy.problem and _has_overtaken(db, twin, row) else Rivals(twin)
    if row.state is State.WHOLE or not copy.digests:
        return Rivals()
    return Rivals(_longer_scan(db, row, copy.digests) or _single_pages(db, copy.digests))


def may_belong_here(db: Database, repeat: ScanRow, original: ScanRow) -> bool:
    """Whether the file after the repeat may go on from its pages, and not from those of the file before it."""
    if repeat.stream != original.stream:
        return True
    before = scans.original_before(db, repeat)
    if before is None or before.id == original.id or is_named_after(repeat.name, original.name):
        return False
    return _counts_on(before, repeat)


def _has_overtaken(db: Database, other: ScanRow, row: ScanRow) -> bool:
    """A copy is begun after its file, but in a folder that comes all at once "Copy of 3" may lie before 1, 2 and 3."""
    if other.stream != row.stream or other.state is not State.WHOLE:
        return False
    first, second = sorted((other, row), key=lambda each: each.place)
    if not is_named_after(first.name, second.name):
        return first is row
    is_late = any(_counts_on(second, each) for each in scans.between(db, row.stream, first.place, second.place))
    return (first if is_late else second) is row


def _counts_on(one: ScanRow, other: ScanRow) -> bool:
    return family(one.name) == family(other.name) and by_name([one.name, other.name])[0] != other.name


def _longer_scan(db: Database, row: ScanRow, digests: bytes) -> ScanRow | None:
    """The same file again, caught before its last pages are written."""
    alike = scans.starting_with(db, digests[:DIGEST_BYTES])
    longer = (other for other in alike if other.digests != digests and other.digests.startswith(digests))
    return next((other for other in longer if not _has_overtaken(db, other, row)), None)


def _single_pages(db: Database, digests: bytes) -> ScanRow | None:
    """Some scan programs save a JPEG of each page, and then bind those very pictures into a PDF."""
    single = None
    for start in range(0, len(digests) if len(digests) > DIGEST_BYTES else 0, DIGEST_BYTES):
        alike = scans.starting_with(db, digests[start : start + DIGEST_BYTES])
        single = next((row for row in alike if PurePath(row.name).suffix.lower() in (".jpg", ".jpeg")), None)
        if single is None:
            return None
    return single
