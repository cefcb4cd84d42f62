"""Finds runs that look sound one by one, but may hold two people's pages by the order of the stack round them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pipeline.assembly import faults
from pipeline.assembly.model import Booklet, Position, Run
from pipeline.assembly.segments import Side
from pipeline.records import Fault

# A join between two files that only their times put in order is judged with so many such joins on either side.
NEAR_JOINS = 24
# Files in random order break the count of pages at half of their joins or more, and a scanner's mishaps at far fewer.
SHARE_BROKEN, FEWEST_BROKEN = 0.25, 2


@dataclass(frozen=True)
class Part:
    """Runs that may be of one booklet, but lack its start or its end."""

    runs: range
    numbers: frozenset[int]
    starts_load: bool
    ends_load: bool


def loose_parts(runs: Sequence[Run], booklet: Booklet) -> list[Part]:
    """Those where a load of the feeder may begin or end: at the edge of a file, unless the feeder ran on there."""
    edges = ((before.printed[-1], after.printed[0]) for before, after in pairwise(runs))
    starts_load = [
        True,
        *(last.position.scan != first.position.scan and not first.same_feed for last, first in edges),
        True,
    ]
    parts = []
    for own, numbers in _booklets(runs, starts_load):
        lacks_an_end = _ends(runs[own.start], booklet).intersection(booklet.missing(numbers))
        if lacks_an_end and (starts_load[own.start] or starts_load[own.stop]):
            parts.append(Part(own, numbers, starts_load[own.start], starts_load[own.stop]))
    return parts


def _ends(run: Run, booklet: Booklet) -> set[int]:
    """The first page and the last to be scanned. Spreads end in the middle."""
    last = (booklet.pack.page_count // 2,) if run.printed[0].spread else booklet.required[-1:]
    return {*booklet.required[:1], *last}


def _booklets(runs: Sequence[Run], starts_load: Sequence[bool]) -> Iterator[tuple[range, frozenset[int]]]:
    """With a file for each page, a booklet that loses one is cut in two."""
    start, numbers = 0, frozenset[int]()
    for index, run in enumerate(runs):
        own = frozenset(page.number for page in run.printed if page.number)
        opens_a_long_one = starts_load[index] and not starts_load[index + 1]
        if index and (numbers & own or opens_a_long_one):
            yield range(start, index), numbers
            start, numbers = index, frozenset()
        numbers |= own
    if runs:
        yield range(start, len(runs)), numbers


def out_of_step(runs: Sequence[Run], booklet: Booklet, resumes: bool) -> Iterator[tuple[int, Fault]]:
    """Booklets that all run 3 4 1 2 look whole, but for a 3 4 at the start of a load and a 1 2 at the end of one."""
    parts = loose_parts(runs, booklet)
    pairs = list(pairwise(parts))
    if parts and (parts[0].runs.start, parts[-1].runs.stop) == (0, len(runs)):
        pairs.append((parts[0], parts[-1]))  # whatever mishaps lie between
    for opening, closing in pairs:
        one, other = opening.numbers, closing.numbers
        parts_fit = one.isdisjoint(other) and not booklet.missing(one | other)
        if parts_fit and opening.starts_load and closing.ends_load:
            fault = faults.out_of_step(runs[opening.runs.start].pages[0], runs[closing.runs[-1]].pages[-1])
            yield from ((index, fault) for index in range(opening.runs.stop, closing.runs.start))
    # Alone it would pass for one shuffled booklet, but after other files 3 4 1 2 may be two people's.
    if resumes and len(runs) == 1 and _is_an_end_and_a_start(runs[0]):
        yield 0, faults.out_of_step(runs[0].pages[0], runs[0].pages[-1])


def _is_an_end_and_a_start(run: Run) -> bool:
    numbers = [page.number or 0 for page in run.pages]
    turns = [numbers[at:] + numbers[:at] for at in range(1, len(numbers))]
    return not run.direction and (sorted(numbers) in turns or sorted(numbers, reverse=True) in turns)


def unordered(runs: Sequence[Run], sides: Sequence[Side], booklet: Booklet) -> Iterator[tuple[int, Fault]]:
    """Among pages that come in random order, some line up by chance."""
    doubtful = set(_doubtful_joins(sides, booklet))
    for index, run in enumerate(runs):
        yield from ((index, faults.unordered_files(page)) for page in run.joins_by_time if page.position in doubtful)


def _doubtful_joins(sides: Sequence[Side], booklet: Booklet) -> Iterator[Position]:
    """Where a file starts that only its time puts there, among such files whose pages do not count on."""
    joins = [(one, other) for one, other in pairwise(sides) if one.scan != other.scan and other.pages[0].by_time]
    forwards = [not _is_next(one, other, booklet) for one, other in joins]
    backwards = [not _is_next(other, one, booklet) for one, other in joins]
    for index, (_, side) in enumerate(joins):
        near = slice(max(0, index - NEAR_JOINS), index + NEAR_JOINS + 1)
        if min(sum(forwards[near]), sum(backwards[near])) >= max(FEWEST_BROKEN, SHARE_BROKEN * len(joins[near])):
            yield side.pages[0].position


def _is_next(one: Side, other: Side, booklet: Booklet) -> bool:
    """Whether no page lies between them, in one booklet or from one to the next."""
    if one.order < other.order:
        return not any(one.order < page < other.order for page in booklet.required)
    return not any(page < other.order or one.order < page < _beyond(one) for page in booklet.required)


def _beyond(side: Side) -> float:
    """What follows a spread lies between its two pages."""
    return max(side.numbers) if len(side.numbers) > 1 else math.inf
