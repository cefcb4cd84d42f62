"""Parts files that lie next to each other in a stream, but need not have been scanned one after the other."""

from collections.abc import Sequence
from itertools import compress, pairwise

from daemon.order import FASTEST_SCAN_SECONDS, NO_ORDER, family, leaps, prefix
from daemon.store import Database, events, scans
from daemon.store.scans import ScanRow, State

# So many random names come in the order of the alphabet once in 40,320 times, unless they are being copied.
ALPHABETICAL_FILES = 8
# Another scanner may write so many files into the folder, a feeder's load, before this one goes on.
LONGEST_TURN = 200
# A file's neighbours are looked for so far off, past any repeats.
NEAR_FILES = 8


def part_unordered(db: Database, latest: Sequence[ScanRow], is_copy: bool) -> None:
    """Random names leave the order to the files' times. Unless a scanner gave those, no test runs on between them."""
    names = [row.name for row in latest]
    steps = list(compress(pairwise(latest), leaps(names)))
    is_hasty = any(after.modified - before.modified < FASTEST_SCAN_SECONDS for before, after in steps)
    is_alphabetical = len(steps) == ALPHABETICAL_FILES - 1 and names == sorted(names)
    if (is_copy or is_hasty or is_alphabetical) and (joined := [after for _, after in steps if after.follows]):
        for row in joined:
            scans.update(db, row.id, follows=False, uncut=0)
        if len(joined) == len(steps):
            advice = "If booklets have come apart, have the scanner number its files."
            events.note(db, "no-order", f"{NO_ORDER.format(joined[0].name)} {advice}")


def part_turns(db: Database, changed: ScanRow) -> None:
    """Judges the files round this one afresh, since what seemed a second scanner's may prove to be a repeat."""
    near = _originals(db, changed.stream, changed.place - NEAR_FILES, changed.place + NEAR_FILES)
    for before, after in pairwise(near):
        out_of_turn = before.state is after.state is State.WHOLE and after.follows and _takes_turns(db, before, after)
        if out_of_turn != after.out_of_turn:
            scans.update(db, after.id, out_of_turn=out_of_turn, uncut=0)
            if out_of_turn:
                advice = "No test runs on between their files. Give each scanner a folder."
                message = f"{before.name} and {after.name} seem to come from two scanners. {advice}"
                events.note(db, "two-scanners", message)


def _takes_turns(db: Database, before: ScanRow, after: ScanRow) -> bool:
    """Whether a file goes on from an earlier one than the file before it, which is named for another scanner."""
    if prefix(before.name) == prefix(after.name):
        return False
    earlier = _originals(db, before.stream, before.place - LONGEST_TURN, before.place)
    return family(after.name) in {family(row.name) for row in earlier}


def _originals(db: Database, stream: str, first: int, end: int) -> list[ScanRow]:
    return [row for row in scans.between(db, stream, first, end) if row.state is not State.REPEAT]
