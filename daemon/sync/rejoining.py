"""Brings a box that was restored from a backup level with the office, which holds revisions that the box has lost."""

import json

from daemon.store import Database, events, outbox, tests
from daemon.sync.seals import seal_of


def rejoin(db: Database, payload: bytes) -> None:
    """`payload` is the office's current revision of a test. The box's next one is numbered above it, and names it."""
    theirs, seal = json.loads(payload), seal_of(payload)
    test = theirs["id"]
    ours = tests.current(db, test)
    if ours is None or outbox.lineage(db, test, tests.newest_result(db) + 1).holds(seal):
        return  # the office had merely got an old message late
    outbox.note_rejoined(db, test, seal)
    tests.save(db, test, ours, above=theirs["revision"])
    events.note(db, "rejoined", f"The office held a revision of test {test[:12]} that this box had lost.")
