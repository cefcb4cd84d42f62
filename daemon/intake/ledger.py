"""Decides what a file is to the box: where it comes in its stream, and whether it is new, longer or a repeat."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import islice

from daemon.folder import scan_name
from daemon.intake import repeats
from daemon.intake.copying import Copy
from daemon.intake.parting import ALPHABETICAL_FILES, part_turns, part_unordered
from daemon.intake.watcher import Signature
from daemon.names import printable
from daemon.order import by_name, family, leaps
from daemon.reading import unreadable_file
from daemon.store import Database, events, files, pages, scans
from daemon.store.scans import ScanRow, State
from pipeline.scans.base import DIGEST_BYTES

# A file that is dated this much before it came is a copy that kept its time, and the one before it may be yet to come.
BACKDATED_SECONDS = 10


def stream_of(path: str) -> str:
    return printable(path.rpartition("/")[0])


def in_order(found: Mapping[str, Signature]) -> list[str]:
    """Orders files that were found together. Times count only where names say nothing, since copying scrambles them."""
    families = defaultdict(list)
    for path in by_name(found):
        families[stream_of(path), family(path)].append(path)
    series: list[list[str]] = []
    for paths in families.values():
        for path, is_first in zip(paths, [True, *leaps(paths)], strict=True):
            if is_first:
                series.append([])
            series[-1].append(path)
    series.sort(key=lambda paths: min(found[path].modified_ns for path in paths))
    return [path for paths in series for path in paths]


def enter(db: Database, path: str, signature: Signature, pause: float | None, run_on_seconds: float) -> int:
    """Gives a file its place. `pause` is how long its stream had been still, if the box was there to see."""
    stream, name, modified = stream_of(path), printable(path), signature.modified_ns / 1e9
    latest = list(islice(scans.backwards(db, stream), ALPHABETICAL_FILES))
    last = latest[0] if latest else None
    follows = last is not None and (abs(modified - last.modified) if pause is None else pause) <= run_on_seconds
    place = last.place + 1 if last else 1
    names = [row.name for row in latest]
    by_time = bool(names) and (leaps([name, *names])[0] or family(name) not in map(family, names))
    since_last = modified - last.modified if last else 0
    if follows and not by_time and (overtaker := _first_to_overtake(db, stream, name)):
        place, follows, since_last = overtaker.place, overtaker.follows, 0
        scans.update(db, overtaker.id, follows=True, uncut=0)
    location = {"path": os.fsencode(path), "inode": str(signature.inode)}
    order = {"follows": follows, "by_time": by_time, "since_last": since_last}
    scan = scans.insert(db, stream, place, name=name, modified=modified, **order, **location)
    is_copy = pause is not None and signature.changed_ns / 1e9 - modified > BACKDATED_SECONDS
    part_unordered(db, scans.between(db, stream, place + 1 - ALPHABETICAL_FILES, place + 1), is_copy)
    return scan


def _first_to_overtake(db: Database, stream: str, name: str) -> ScanRow | None:
    """A folder that is copied slowly, by the alphabet, brings 10 and 11 before 2."""
    overtaker = None
    for row in scans.backwards(db, stream):
        if row.name == name:
            return None  # the counter has started again
        if family(row.name) != family(name) or by_name([row.name, name])[0] != name:
            break
        overtaker = row
        if not row.follows:
            break
    return overtaker


def part_with(db: Database, path: str, was_empty: bool, inodes: Collection[str]) -> None:
    """The file has left the inbox, or has been renamed if its inode is among those that are there."""
    row = scans.latest_at(db, os.fsencode(path))
    if row is None or row.state is State.WHOLE:
        return
    renamed = row.inode in inodes
    if row.state not in (State.SEEN, State.UNFINISHED):
        scans.update(db, row.id, path=b"", inode=row.inode * renamed)  # the next file of its name is another
    elif renamed or was_empty:
        scans.delete(db, row)
    else:
        scans.update(db, row.id, state=State.GONE, path=b"", uncut=0)
        events.note(db, "vanished", f"{row.name} vanished from the inbox before it was whole.")


def record(db: Database, scan: int, signature: Signature, copy: Copy) -> None:
    """Records what came of a try at the file that holds this place. Its copy, if any, is already installed."""
    row = scans.get(db, scan)
    if copy.problem and not copy.is_final:
        if row.state is State.SEEN:
            scans.update(db, row.id, state=State.UNFINISHED, uncut=0)
        return
    if row.state is State.UNREADABLE and copy.sha256 is None:
        return
    path = row.path
    earlier = scans.latest_copied(db, path, str(signature.inode))
    if earlier and _is_later_version(copy, earlier):
        pages.forget(db, row.id)
        scans.delete(db, row)
        row = earlier
    location = {"path": path, "inode": str(signature.inode), "modified": signature.modified_ns / 1e9}
    scans.update(db, row.id, signature=str(signature), **location)
    if row.sha256 is None or row.sha256 != copy.sha256:
        _replace_content(db, row, copy)
        part_turns(db, row)


def _is_later_version(copy: Copy, earlier: ScanRow) -> bool:
    if earlier.digests:
        return copy.digests.startswith(earlier.digests)
    return copy.continues


def _replace_content(db: Database, row: ScanRow, copy: Copy) -> None:
    frames = len(copy.digests) // DIGEST_BYTES
    original, overtaker = repeats.rivals(db, row, copy)
    state = State.REPEAT if original else State.UNREADABLE if copy.problem else State.WHOLE
    kept = row.frames if row.state is state is State.WHOLE else 0
    if row.state is not state:
        pages.forget(db, row.id)
    scans.update(db, row.id, state=state, sha256=copy.sha256, frames=frames, digests=copy.digests)
    if row.sha256:
        files.discard(db, scan_name(row.sha256))
    if original:
        _count_once(db, row, original, frames)
    elif copy.problem:
        pages.put(db, unreadable_file(row.id, row.name, copy.problem))
    elif overtaker:
        pages.hand_over(db, overtaker.id, row.id, kept)
        scans.update(db, overtaker.id, state=State.REPEAT)
        _count_once(db, overtaker, row, frames)
        part_turns(db, overtaker)
    else:
        pages.queue(db, row.id, range(kept, frames))


def _count_once(db: Database, repeat: ScanRow, original: ScanRow, frames: int) -> None:
    # One page that is absent shows by its number, and blank ones may well be alike.
    if not frames or (frames > 1 and repeats.may_belong_here(db, repeat, original)):
        scans.update(db, repeat.id, follows=False, uncut=0)
    if repeat.state is not State.REPEAT:
        events.note(db, "repeat", f"{repeat.name} repeats {original.name}, and is counted once.")
