"""Cuts the pages of an exam whose codes name the printed copy. Their order then matters only for an unread code."""

from collections.abc import Iterator, Sequence

from pipeline.assembly import faults
from pipeline.assembly.model import Booklet, Page, Run
from pipeline.assembly.segments import DIRECTIONS, Side


def cut_by_copy(sides: Sequence[Side], booklet: Booklet) -> Iterator[Run]:
    """One run a side: grouping brings a copy's pages together from wherever they are."""
    for index, side in enumerate(sides):
        copy = _printed_copy(side) or _copy_by_place(sides, index, booklet)
        yield Run(booklet.pack.exam.id, side.pages, copy, () if copy else (faults.unread_copy(side.pages[0]),))


def _printed_copy(side: Side) -> str | None:
    return next((page.record.copy for page in side.pages if page.record.copy), None)


def _copy_by_place(sides: Sequence[Side], index: int, booklet: Booklet) -> str | None:
    """The copy in whose unbroken sequence the side lies: between two of its sides, or at its very start or end.

    That is a guess, so it is made only for a side that holds nothing of its writer's.
    """
    side = sides[index]
    if any(zone.page in side.numbers for zone in booklet.pack.exam.zones().values()):
        return None
    before = sides[index - 1] if index and not side.after_strangers else None
    after = sides[index + 1] if index + 1 < len(sides) and not sides[index + 1].after_strangers else None
    for inner, outer in ((before, after), (after, before)):
        for step in DIRECTIONS:
            if inner and inner.order + step == side.order and (copy := _printed_copy(inner)):
                within = outer and outer.order == side.order + step and _printed_copy(outer) == copy
                at_end = _ends(side, step, booklet) and (outer is None or _ends(outer, -step, booklet))
                if within or at_end:
                    return copy
    return None


def _ends(side: Side, step: int, booklet: Booklet) -> bool:
    return not any((page - side.order) * step > 0 for page in booklet.missing(side.numbers))


def same_copy(left: Page, right: Page) -> bool:
    return len({left.record.copy, right.record.copy} - {None}) <= 1
