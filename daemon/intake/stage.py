"""The stage that turns sightings into durable copies."""

import os
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass

from daemon.disk import install
from daemon.intake import ledger
from daemon.intake.copying import Copy, Order, take
from daemon.intake.removal import Removal
from daemon.intake.sightings import Sighting, Sightings
from daemon.intake.watcher import Listing, Signature, Watcher
from daemon.names import natural_key, printable
from daemon.reading import STRIKES
from daemon.stages import Context
from daemon.store import events, scans
from daemon.workers import WorkerLostError
from pipeline.limits import MAX_FILE_BYTES

# Files get their places once their folder is still, so that those which come together are ordered together.
# A folder that never rests is waited for this long.
LONGEST_GATHERING_SECONDS = 3.0
# A file that grows page by page is copied again and again. Between tries lie this many times what the last took.
REST_FACTOR = 3
# And between tries at a file that is unfinished or locked, at least this.
RETRY_SECONDS = 1.0


@dataclass(frozen=True)
class _Try:
    file: Sighting
    scan: int
    signature: Signature
    order: Order
    future: Future[Copy | None]


class Intake:
    def __init__(self, context: Context, watcher: Watcher, sightings: Sightings) -> None:
        self._context, self._config, self._db, self._health = context, context.config, context.db, context.health
        self._watcher, self._sightings = watcher, sightings
        self._removal = Removal(context, sightings)
        self._running: dict[str, _Try] = {}
        self._due: deque[str] = deque()

    def step(self) -> bool:
        for path in [path for path, attempt in self._running.items() if attempt.future.done()]:
            attempt = self._running.pop(path)
            try:
                self._finish(path, attempt)
            finally:
                attempt.order.scratch.unlink(missing_ok=True)
        listing = self._watcher.latest
        if listing and self._is_reachable(listing):
            if listing is not self._sightings.listing:
                self._review(listing)
            self._start_tries(listing.at)
            self._removal.step(listing.at)
        return False

    def _is_reachable(self, listing: Listing) -> bool:
        since = self._watcher.busy_since
        stuck = since is not None and time.monotonic() - since > self._config.hang_seconds
        if reason := "it does not answer" if stuck else listing.error:
            detail = f"{printable(self._config.inbox)}: {reason}. Check the network; work goes on when it is back."
            self._health.alarm("inbox-unreachable", "The inbox cannot be reached", detail)
            self._sightings.interrupt()
            return False
        self._health.clear("inbox-unreachable")
        return True

    def _review(self, listing: Listing) -> None:
        self._due.clear()
        self._sightings.update(listing, self._running.keys())
        files = self._sightings.files
        uncopied = {path: files[path] for path in listing.scans if not files[path].sha256}
        self._give_places(uncopied, listing.at)
        settled = listing.at - self._config.settle_seconds
        due = [(file.scan, path) for path, file in uncopied.items() if file.scan and file.changed_at <= settled]
        self._due = deque(path for _, path in sorted(due))
        self._removal.review(listing.at)
        stale = listing.at - self._config.patience_seconds
        skipped = (printable(path) for path, since in self._sightings.others.items() if since <= stale)
        self._health.skipped = tuple(sorted(skipped, key=natural_key))

    def _give_places(self, uncopied: dict[str, Sighting], now: float) -> None:
        new = {path: file for path, file in uncopied.items() if not file.scan}
        settled, overdue = now - self._config.settle_seconds, now - LONGEST_GATHERING_SECONDS
        restless = {ledger.stream_of(path) for path, file in new.items() if file.began_at > settled}
        restless -= {ledger.stream_of(path) for path, file in new.items() if file.began_at <= overdue}
        ready = {path: file.signature for path, file in new.items() if ledger.stream_of(path) not in restless}
        places = {}
        with self._db.atomic():
            for path in ledger.in_order(ready):
                pause = self._sightings.pause_before(path)
                places[path] = ledger.enter(self._db, path, ready[path], pause, self._config.run_on_seconds)
                self._sightings.note_change(path)
        for path, scan in places.items():
            new[path].scan = scan

    def _start_tries(self, now: float) -> None:
        while self._due and len(self._running) < 4 * self._config.workers:
            path = self._due[0]
            file = self._sightings.files[path]
            if file.scan and file.next_try <= now and path not in self._running:
                if not self._has_room_for(file):
                    self._health.disk_full("no-room")
                    return
                self._start(path, file, file.scan, now)
            self._due.popleft()
        self._health.clear("no-room")

    def _has_room_for(self, file: Sighting) -> bool:
        sizes = [file.signature.size, *(attempt.signature.size for attempt in self._running.values())]
        return sum(size for size in sizes if size <= MAX_FILE_BYTES) < self._context.folder.room()

    def _start(self, path: str, file: Sighting, scan: int, now: float) -> None:
        folder = self._context.folder
        earlier = scans.latest_copied(self._db, os.fsencode(path), str(file.signature.inode))
        order = Order(
            source=self._config.inbox / path,
            scratch=folder.scratch(),
            last_chance=now - file.changed_at >= self._config.patience_seconds,
            broken_copy=folder.scan(earlier.sha256) if earlier and earlier.sha256 and not earlier.frames else None,
            problem="opening it stops the reader" if file.strikes > STRIKES else None,
        )
        future = self._context.watched(self._context.executor.submit(take, order))
        self._running[path] = _Try(file, scan, file.signature, order, future)

    def _finish(self, path: str, attempt: _Try) -> None:
        try:
            copy = attempt.future.result()
        except WorkerLostError as loss:
            attempt.file.strikes += 1
            events.note(self._db, "worker-lost", f"A worker {loss} while opening {printable(path)}.")
            copy = None
        if copy:
            self._keep(path, attempt, copy)

    def _keep(self, path: str, attempt: _Try, copy: Copy) -> None:
        folder, file = self._context.folder, attempt.file
        if copy.sha256:
            install(attempt.order.scratch, folder.scan(copy.sha256))
        with self._db.atomic():
            ledger.record(self._db, attempt.scan, attempt.signature, copy)
        self._sightings.note_change(path)
        if copy.sha256:
            file.scan = None
            file.sha256 = copy.sha256 if file.signature == attempt.signature else None
        file.next_try = time.monotonic() + max(REST_FACTOR * copy.seconds, 0 if copy.sha256 else RETRY_SECONDS)
