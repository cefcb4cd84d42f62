"""Follows the inbox from listing to listing, and knows how long each file has been still.

All times are the box's monotonic clock: a file's own time is the scanner's, and is never compared with now.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass

from daemon.intake import ledger
from daemon.intake.watcher import Listing, Signature
from daemon.store import Database, scans


@dataclass(slots=True)
class Sighting:
    signature: Signature
    changed_at: float
    began_at: float  # when the changes that are not yet copied began
    witnessed: bool  # the box saw them happen, so `began_at` is true
    scan: int | None = None  # the row that holds its place until it is copied
    sha256: str | None = None  # of the box's copy, for as long as the file is unchanged
    next_try: float = 0
    strikes: int = 0


class Sightings:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.files: dict[str, Sighting] = {}
        self.others: dict[str, float] = {}  # since when
        self.listing: Listing | None = None
        self._unbroken = False
        self._last_change: dict[str, float] = {}  # by stream, among the files that have a place

    def interrupt(self) -> None:
        self._unbroken = False

    def update(self, listing: Listing, being_copied: Collection[str]) -> None:
        self._part_with_vanished(listing, being_copied)
        files = {path: self._sighting(path, signature, listing.at) for path, signature in listing.scans.items()}
        self.files = {path: self.files[path] for path in being_copied} | files
        self.others = {path: self.others.get(path, listing.at) for path in listing.others}
        self.listing, self._unbroken = listing, True

    def pause_before(self, path: str) -> float | None:
        """How long the file's stream had been still, if the box was there to see."""
        file, last_change = self.files[path], self._last_change.get(ledger.stream_of(path))
        return file.began_at - last_change if file.witnessed and last_change is not None else None

    def note_change(self, path: str) -> None:
        file, stream = self.files[path], ledger.stream_of(path)
        if file.witnessed:
            self._last_change[stream] = max(self._last_change.get(stream, file.changed_at), file.changed_at)
        else:
            self._last_change.pop(stream, None)

    def _part_with_vanished(self, listing: Listing, being_copied: Collection[str]) -> None:
        known = self.files if self.listing else {os.fsdecode(path): None for path in scans.unsettled_paths(self._db)}
        if vanished := known.keys() - listing.scans.keys() - set(being_copied):
            inodes = {str(signature.inode) for signature in listing.scans.values()}
            with self._db.atomic():
                for path in vanished:
                    was_empty = path in self.files and not self.files[path].signature.size
                    ledger.part_with(self._db, path, was_empty, inodes)

    def _sighting(self, path: str, signature: Signature, now: float) -> Sighting:
        known = self.files.get(path)
        if known is None:
            return self._recall(Sighting(signature, now, now, self._unbroken), path)
        if known.signature != signature:
            if known.sha256:
                known.began_at, known.witnessed = now, self._unbroken
            known.signature, known.changed_at, known.sha256, known.strikes = signature, now, None, 0
        return known

    def _recall(self, sighting: Sighting, path: str) -> Sighting:
        row = scans.latest_at(self._db, os.fsencode(path))
        if row and row.sha256 is None:
            sighting.scan = row.id
        elif row and row.signature == str(sighting.signature):
            sighting.sha256 = row.sha256
        return sighting
