"""Lists the inbox, again and again. The listing is the truth; events, where there are any, only hurry it."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from daemon.names import TEMPORARY_PREFIXES, Nature, nature

# How soon the inbox is listed again while it is changing.
HURRIED_SECONDS = 0.1
# However many files wait, listing takes no more than one part in so many of a core: hurried, and at rest.
HURRIED_PARTS, RESTING_PARTS = 10, 100

_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


class Signature(NamedTuple):
    """All that a listing can tell of whether a file has changed."""

    size: int
    modified_ns: int
    inode: int
    changed_ns: int

    @classmethod
    def of(cls, stat: os.stat_result) -> Self:
        return cls(stat.st_size, stat.st_mtime_ns, stat.st_ino, stat.st_ctime_ns)

    def __str__(self) -> str:
        return " ".join(map(str, self))


@dataclass
class Listing:
    at: float  # when it began, by the monotonic clock
    scans: dict[str, Signature] = field(default_factory=dict)  # by path within the inbox
    others: set[str] = field(default_factory=set)
    error: str | None = None


class Watcher(threading.Thread, events.FileSystemEventHandler):
    """A thread of its own, since listing a share that has dropped out can block for minutes."""

    def __init__(self, inbox: Path, poll_seconds: float, settle_seconds: float, wake: Callable[[], None]) -> None:
        super().__init__(name="inbox", daemon=True)
        self._inbox, self._poll_seconds, self._settle_seconds, self._wake = inbox, poll_seconds, settle_seconds, wake
        self._hurry, self._closed = threading.Event(), threading.Event()
        self._observer: BaseObserver | None = None
        self._observed: tuple[int, int] | None = None
        self._share: Path | None = None
        self.latest: Listing | None = None
        self.busy_since: float | None = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._hurry.set()

    def close(self) -> None:
        self._closed.set()
        self._hurry.set()

    def run(self) -> None:
        changed_at = time.monotonic()
        while not self._closed.is_set():
            self._hurry.clear()
            cpu, self.busy_since = time.thread_time(), time.monotonic()
            listing = self._list(self.busy_since)
            if self.latest is None or self.latest.scans != listing.scans:
                changed_at = listing.at
            self.latest, self.busy_since = listing, None
            self._wake()
            cost = time.thread_time() - cpu
            self._closed.wait(max(HURRIED_SECONDS, HURRIED_PARTS * cost))
            if listing.at - changed_at > self._settle_seconds:
                self._hurry.wait(max(self._poll_seconds, RESTING_PARTS * cost) - HURRIED_SECONDS)
        self._observe(None)

    def _list(self, now: float) -> Listing:
        listing = Listing(now)
        try:
            stat = self._inbox.stat()
            self._check_share()
            self._observe((stat.st_dev, stat.st_ino))
            _walk(self._inbox, listing)
        except OSError as error:
            self._observe(None)
            return Listing(now, error=error.strerror or str(error))
        return listing

    def _check_share(self) -> None:
        """A share that is unmounted leaves an empty folder, which would look like a quiet day."""
        if self._share and not self._share.is_mount():
            raise OSError("its share is no longer mounted")
        if self._inbox.resolve().is_mount():
            self._share = self._inbox.resolve()

    def _observe(self, folder: tuple[int, int] | None) -> None:
        """An observer goes deaf, and does not say so, when its folder is replaced."""
        if folder == self._observed:
            return
        if self._observer:
            self._observer.stop()
        self._observer, self._observed = None, folder
        if folder:
            with suppress(OSError):  # out of inotify watches: the listings will do
                observer = Observer()
                observer.schedule(self, str(self._inbox), recursive=True, event_filter=_CHANGES)
                observer.start()
                self._observer = observer


def _walk(inbox: Path, listing: Listing) -> None:
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(inbox / folder) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        _sort(entry, f"{folder}{entry.name}", folders, listing)
        except OSError:
            if not folder:
                raise
            listing.others.add(folder)


def _sort(entry: os.DirEntry[str], path: str, folders: list[str], listing: Listing) -> None:
    kind = nature(entry.name)
    if kind is Nature.LITTER:
        return
    if entry.is_dir(follow_symlinks=False) and not entry.name.startswith(TEMPORARY_PREFIXES):
        folders.append(f"{path}/")
    elif kind is Nature.SCAN and entry.is_file(follow_symlinks=False):
        listing.scans[path] = Signature.of(entry.stat(follow_symlinks=False))
    else:
        listing.others.add(path)
