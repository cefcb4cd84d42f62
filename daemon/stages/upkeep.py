"""Deletes superseded files, and notes what happens around the daemon."""

import time
from collections.abc import Callable
from pathlib import Path

from daemon.stages import Context
from daemon.store import events, files

# Time daemons slew smaller errors than this away, without a step.
CLOCK_STEP_SECONDS = 5


class Upkeep:
    def __init__(self, context: Context, files_in_use: Callable[[], set[Path]]) -> None:
        self._db, self._folder, self._files_in_use = context.db, context.folder, files_in_use
        self._clock_offset = _clock_offset()
        self._health, self._oldest_unconfirmed = context.health, None

    def step(self) -> bool:
        files.sweep(self._db, self._folder.root, self._files_in_use())
        self._time_the_outbox()
        if self._folder.was_knocked_at():
            events.note(self._db, "second-daemon", "A second gradebox was started on this data folder, and refused.")
        before, self._clock_offset = self._clock_offset, _clock_offset()
        if abs(jump := self._clock_offset - before) > CLOCK_STEP_SECONDS:
            events.note(self._db, "clock-step", f"The clock jumped by {jump:+.0f} s. No result depends on it.")
        return False

    def _time_the_outbox(self) -> None:
        (oldest,) = self._db.execute("select min(result) from outbox").fetchone()
        if oldest is None:
            self._health.unconfirmed_since = None
        elif self._health.unconfirmed_since is None or self._oldest_unconfirmed not in (None, oldest):
            self._health.unconfirmed_since = time.monotonic()
        self._oldest_unconfirmed = oldest


def _clock_offset() -> float:
    return time.time() - time.monotonic()
