"""What a new key, roster or set of grade bands would change."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from daemon.store import Database, answers, papers
from pipeline.assembly.decisions import as_value
from pipeline.exam import EssayField, Field
from pipeline.exhibits.annotation import figure, spelt
from pipeline.pack import Pack
from pipeline.pack.key import KeyEntry
from pipeline.results import Result, rescored

# Scores are worked out for this many of the latest tests. The answers that turn right or wrong are counted in all.
TRIED = 300


@dataclass(frozen=True)
class RowChange:
    field: str
    before: str
    after: str
    now_right: int
    now_wrong: int


def key_changes(db: Database, old: Pack, new: Pack) -> Iterator[RowChange]:
    for field in new.exam.fields:
        before, after = ((pack.key or {}).get(field.id) for pack in (old, new))
        if before != after:
            given = [] if isinstance(field, EssayField) else answers.readings(db, new.exam.id, field.id, -1)
            turns = [(_is_right(after, field, value) - _is_right(before, field, value), n) for value, n in given]
            right, wrong = (sum(count for turn, count in turns if turn == way) for way in (1, -1))
            yield RowChange(field.id, described(before), described(after), right, wrong)


def _is_right(entry: KeyEntry | None, field: Field, stored: str) -> bool:
    return entry is not None and entry.is_right(field, as_value(json.loads(stored)))


def described(entry: KeyEntry | None) -> str:
    if entry is None:
        return "not scored"
    right = " or ".join(sorted(spelt(sorted(a)) if isinstance(a, frozenset) else str(a) for a in entry.answers))
    tolerance = f" ± {entry.tolerance}{'%' * entry.in_percent}" if entry.tolerance else ""
    points = f"{figure(entry.points)} point{'s' * (entry.points != 1)}"
    penalty = f"{figure(entry.penalty)} off if wrong" if entry.penalty else ""
    return " · ".join(filter(None, (right + tolerance, points, penalty, entry.rule)))


def score_changes(db: Database, new: Pack) -> tuple[int, list[tuple[Result, Result]]]:
    """How many tests were tried, and each that changes, before and after."""
    latest = papers.newest(db, TRIED, exam=new.exam.id)
    pairs = ((result, rescored(result, new.exam, new.key, new.bands)) for result in latest)
    return len(latest), [(before, after) for before, after in pairs if before != after]


def roster_changes(db: Database, old: Pack, new: Pack) -> dict[str, list[str]]:
    scanned = papers.candidates_of(db, new.exam.id)
    return {
        "Added": sorted(new.entrants.keys() - old.entrants.keys()),
        "Removed": sorted(old.entrants.keys() - new.entrants.keys()),
        "Scanned, but not on it": sorted(scanned - new.entrants.keys()),
    }
