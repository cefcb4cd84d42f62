"""How the box is doing right now. It is held in memory, so that it can be shown when the disk is full."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeline.pack import Pack

log = logging.getLogger(__name__)

# The main loop turns several times a second, and takes longest to load a thick exam on a small box.
STALLED_SECONDS = 120
MINUTES_PLOTTED = 60


@dataclass(frozen=True)
class Alarm:
    title: str  # anyone may see it
    detail: str  # may name files


@dataclass
class Health:
    """The main loop replaces these values and never changes them in place, so other threads may read them."""

    alarms: dict[str, Alarm] = field(default_factory=dict)
    exams: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()  # in the inbox, and neither a scan nor known litter
    connected: bool = False
    marks: tuple[str, ...] = ()  # random names of this installation and this run, by which the office tells twins apart
    turned_at: float | None = None
    packs: Mapping[str, Pack] = field(default_factory=dict)  # of every exam that the box has known
    unconfirmed_since: float | None = None  # since when the oldest result in the outbox has waited
    _pages_read: Mapping[int, int] = field(default_factory=dict)  # by minute

    @property
    def throughput(self) -> list[int]:
        """The pages that were read in each of the last minutes."""
        return [self._pages_read.get(minute, 0) for minute in _last_minutes()]

    def count_pages(self, count: int) -> None:
        read = {minute: self._pages_read.get(minute, 0) for minute in _last_minutes()}
        read[max(read)] += count
        self._pages_read = read

    @property
    def at_work(self) -> bool:
        return self.turned_at is not None and time.monotonic() - self.turned_at < STALLED_SECONDS

    def alarm(self, code: str, title: str, detail: str) -> None:
        if code not in self.alarms:
            log.error("%s. %s", title, detail)
        self.alarms = self.alarms | {code: Alarm(title, detail)}

    def clear(self, code: str) -> None:
        if code in self.alarms:
            log.info("No longer: %s.", self.alarms[code].title)
            self.alarms = {other: alarm for other, alarm in self.alarms.items() if other != code}

    def disk_full(self, code: str) -> None:
        detail = "New scans wait in the inbox, and nothing is lost. Free some space; work then goes on by itself."
        self.alarm(code, "The disk is full", detail)


def _last_minutes() -> range:
    now = int(time.monotonic() // 60)
    return range(now + 1 - MINUTES_PLOTTED, now + 1)
