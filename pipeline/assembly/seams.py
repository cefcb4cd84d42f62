"""Lets a long stack be cut a stretch at a time, with the outcome of cutting it whole."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from pipeline.assembly.disorder import NEAR_JOINS, loose_parts
from pipeline.assembly.model import Booklet, Position, Run

# So many booklets out of order cost more than a turn of the stack, so they settle which way it runs.
SETTLING_RUNS = 3

# The sets of page numbers that a stack's runs of an exam have, before a position.
Earlier = Callable[[str, Position], Iterable[frozenset[int]]]


def seam(
    old: Sequence[Run],
    new: Sequence[Run],
    before: Position,
    booklets: Mapping[str, Booklet],
    earlier: Earlier,
    goes_on: bool,
) -> Position | None:
    """Where a new cut of a stack's end may take over from the old one, or None if it must start further back.

    That is at a sound run which both cuts found alike, and which lies before all that the change can bear on. The
    change begins at `before`. If the stack `goes_on`, its last run may yet be finished, and is no mishap.
    """
    known = {run.pages[0].position: run for run in old}
    spans = [(run.pages[0].position, run.pages[-1].position) for run in (*old, *new)]
    by_order = [run for run in new if _booklet_by_order(run, booklets)]
    for run in (by_order or new)[1:]:  # the first was cut without sight of its neighbour
        start = run.pages[0].position
        if run.pages[-1].position >= before:
            break
        is_clear = known.get(start) == run and not any(first < start <= last for first, last in spans)
        if is_clear and is_sound(run, booklets) and _has_joins_round(start, by_order, before):
            later = [run for run in by_order if run.pages[0].position >= start]
            exams = ([run for run in later if run.exam == exam] for exam in {run.exam for run in later})
            reach = (_reaches_back(own, _first_fresh(own, known, before), booklets, earlier, goes_on) for own in exams)
            return None if any(reach) else start
    return None


def is_sound(run: Run, booklets: Mapping[str, Booklet]) -> bool:
    """Whether it shows no mishap that could bear on other runs."""
    booklet = _booklet_by_order(run, booklets)
    return booklet is None or (bool(run.direction) and not run.faults and not booklet.missing(run.numbers))


def _booklet_by_order(run: Run, booklets: Mapping[str, Booklet]) -> Booklet | None:
    return booklets[run.exam] if run.exam and not booklets[run.exam].pack.exam.has_copies else None


def _has_joins_round(start: Position, runs: Sequence[Run], before: Position) -> bool:
    """Where files go by their times, the new cut must see the joins that bear on the seam, and no new one may."""
    if not any(run.joins_by_time for run in runs):
        return True
    scans = {page.position.scan for run in runs for page in run.printed if page.by_time}
    sides = sum(scan < start.scan for scan in scans), sum(start.scan < scan < before.scan for scan in scans)
    return min(sides) > NEAR_JOINS


def _first_fresh(runs: Sequence[Run], known: Mapping[Position, Run], before: Position) -> int:
    """The run before the first that has changed counts too: it may have waited for a rest that has not come."""
    are_settled = [run.pages[-1].position < before and known.get(run.pages[0].position) == run for run in runs]
    return max(0, [*are_settled, False].index(False) - 1)


def _reaches_back(
    runs: Sequence[Run], fresh: int, booklets: Mapping[str, Booklet], earlier: Earlier, goes_on: bool
) -> bool:
    """Whether a mishap among one exam's fresh runs may pair with another that lies before all of these runs."""
    booklet = booklets[runs[0].exam or ""]
    end = len(runs) - goes_on
    has_turned = len({run.direction for run in runs[fresh:end]}) > 1
    if has_turned or not all(is_sound(run, booklets) for run in runs[fresh:end]):
        # 1 2 1 2 holds 2 1, so however long it is, only its two ends tell which way it runs.
        has_two_sides = len(booklet.required) <= (4 if runs[0].printed[0].spread else 2)
        if has_two_sides or fresh < SETTLING_RUNS:
            return True
    parts = [part for part in loose_parts(runs, booklet) if part.runs.stop <= end]
    closing = [part for part in parts if (part is parts[0] and part.runs.stop > fresh) or part.runs.stop == len(runs)]
    openings = earlier(booklet.pack.exam.id, runs[0].pages[0].position) if closing else ()
    return any(part.numbers.isdisjoint(numbers) for numbers in openings for part in closing)
