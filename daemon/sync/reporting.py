"""What a box says of itself: its counts and its status."""

import json
import time
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from daemon.config import Config
from daemon.folder import DataFolder
from daemon.health import Health
from daemon.store import Database, actions, answers, holdings, outbox, tests
from daemon.store.backlog import backlog
from daemon.sync.parcels import Parcels
from daemon.sync.seals import written
from daemon.sync.topics import Up

VERSION = version("gradebox")
# They are sent when they change, but no more often than the first, and as often as the second anyway.
PAUSE_SECONDS, HEARTBEAT_SECONDS = 0.5, 30
# Free space is told in steps, or every write to the disk would be a change.
ROOM_STEP = 16 << 20


def counts(db: Database, seal: int) -> dict[str, Any]:
    waiting = {"outbox": outbox.size(db), "open_reviews": answers.count_waiting(db, answers.REVIEWS)}
    return tests.counts(db) | waiting | {"seal": written(seal), "closed": actions.closings(db)}


class Reporter:
    def __init__(self, config: Config, folder: DataFolder, db: Database, health: Health, parcels: Parcels) -> None:
        self._config, self._folder, self._db, self._health, self._parcels = config, folder, db, health, parcels
        self.round: str | None = None
        self._sent: dict[Up, tuple[str, float]] = {}  # what, and when
        self._looked_at = float("-inf")
        self._seal = self._sealed_up_to = self._purges = 0
        self._counted: tuple[int, dict[str, Any]] = (-1, {})  # the connection's count of changes, and the counts then

    def repeat(self) -> None:
        self._sent.clear()

    def due(self) -> Iterator[tuple[Up, str]]:
        if self._sent and time.monotonic() - self._looked_at < PAUSE_SECONDS:
            return
        self._looked_at = time.monotonic()
        for subject, state in ((Up.STATUS, self._status()), (Up.COUNTS, self._counts() | {"round": self.round})):
            payload = json.dumps(state)
            last, sent_at = self._sent.get(subject, ("", 0))
            if payload != last or self._looked_at - sent_at >= HEARTBEAT_SECONDS:
                self._sent[subject] = payload, self._looked_at
                yield subject, payload

    def _counts(self) -> dict[str, Any]:
        db = self._db
        if db.conn.total_changes != self._counted[0]:
            if (purges := holdings.count_purges(db)) != self._purges:
                self._purges, self._seal, self._sealed_up_to = purges, 0, 0
            newest = tests.newest_result(db)
            self._seal ^= outbox.seal_change(db, self._sealed_up_to, newest)
            self._sealed_up_to = newest
            self._counted = db.conn.total_changes, counts(db, self._seal)
        return self._counted[1]

    def _status(self) -> dict[str, Any]:
        return {
            "online": True,
            "version": VERSION,
            "centre": self._config.centre,
            "marks": self._health.marks,
            "exams": self._health.exams,
            "alarms": sorted(self._health.alarms),
            "backlog": backlog(self._db),
            "room_bytes": max(0, self._folder.room()) // ROOM_STEP * ROOM_STEP,
            "parcels": self._parcels.held,
            "parcel_faults": self._parcels.faults,
        }
