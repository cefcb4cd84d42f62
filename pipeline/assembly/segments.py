"""Finds where booklets start in a row of pages: the cut that needs the fewest mishaps to explain what was seen."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from pipeline.assembly.model import Booklet, Page
from pipeline.fingerprint import Likeness

FORWARDS, BACKWARDS = DIRECTIONS = (1, -1)

# The cost of a stretch of missing pages, of a booklet out of order, and of a stack that changes direction.
MISHAP = 100
# A stack that opens with a cover runs forwards unless that takes more mishaps. Otherwise 1 2 1 2 1 is all doubt.
# It is within DOUBT of a mishap, or 1 2 2 1 2 1 would be taken for a reversed stack beyond doubt.
BACKWARDS_FROM_COVER = 70
# A stack is seldom turned round, but for a new load of the feeder. Two lost pages look the same where booklets have
# two, as in 1 2 2 1 2 1, so neither explanation may win beyond doubt.
TURN_WITHIN_LOAD = 2 * MISHAP + 10
# Another cut that costs less than this much more is as good an explanation.
DOUBT = 40
# Settles ties, and no more: refed sheets stay with their twins, and a booklet that need not be broken up wins.
NUDGE = 1
# A booklet refed more often than this is cut anyway, which bounds the search; its parts meet again as rescans.
MOST_FEEDS = 4


@dataclass(frozen=True)
class Side:
    """One side of a sheet: a page, or the two pages of a spread."""

    pages: tuple[Page, ...]
    numbers: frozenset[int]
    after_strangers: bool = False  # so many other pages came before it that another booklet may have begun

    @property
    def order(self) -> int:
        """The spreads of a booklet, 16|1, 2|15, 14|3, rise by their lower page."""
        return min(self.numbers)

    @property
    def scan(self) -> int:
        return self.pages[0].position.scan


@dataclass(frozen=True)
class Segment:
    sides: Sequence[Side]
    in_order: bool  # in the direction of the stack around it
    doubtful_at: int | None  # a side at which another booklet may as well start


@dataclass(frozen=True, slots=True)
class _Option:
    """A way to end the booklet that starts at some side."""

    end: int
    direction: int
    cost: float
    in_order: bool
    breaks: tuple[int, ...]  # its sides that follow a new file out of sequence, or too many strangers


class _Draft:
    """A booklet that grows side by side, until a page number repeats.

    It may span files and strangers in any order, although it is then broken up: if the true explanation of a stack
    were ruled out here, a false one would win, and might join two people's pages.
    """

    def __init__(self, booklet: Booklet, first: Side) -> None:
        self._booklet = booklet
        self._seen = dict.fromkeys(first.numbers, first)
        self._missing = sum(1 << rank for rank, page in enumerate(booklet.required) if page not in first.numbers)
        self._newest = self._previous = first
        self._length, self._step = 1, 0
        self._refeeds = self._restarts = 0  # sheets that were fed again, and stretches of them
        self._directions = set(DIRECTIONS)
        self._breaks: dict[int, tuple[int, ...]] = dict.fromkeys(DIRECTIONS, ())
        self._rescan: tuple[int, ...] = ()  # where sheets seen again in a later file begin, if nothing new follows

    def add(self, side: Side) -> bool:
        is_new = self._seen.keys().isdisjoint(side.numbers)
        if not (is_new or self._is_refeed(side)):
            return False
        barred = self._barred_directions(side)
        if is_new:
            self._add_new(side, barred)
        elif barred and barred >= self._directions and self._booklet.pack.exam.cover in side.numbers:
            self._break(set(DIRECTIONS))  # a rescan that stands by itself; grouping knows it by its id and ink
        elif barred >= (self._directions or set(DIRECTIONS)):
            self._rescan = self._rescan or (self._length,)
        self._refeeds += not is_new
        self._restarts += not is_new and self._previous is self._newest
        self._length, self._step, self._previous = self._length + 1, side.order - self._previous.order, side
        return True

    def options(self, end: int) -> Iterator[_Option]:
        gaps = (self._missing & ~(self._missing << 1)).bit_count()
        for direction in DIRECTIONS:
            in_order = direction in self._directions
            own_way = -direction if self._directions == {-direction} else direction
            breaks = tuple(sorted({*self._breaks[own_way], *self._rescan}))
            # To part sheets from their twins would be a mishap too, one for each stretch of them.
            cost = MISHAP * (gaps + (not in_order) - self._restarts) + NUDGE * (bool(breaks) - self._refeeds)
            yield _Option(end, direction, cost, in_order, breaks)

    def _barred_directions(self, side: Side) -> set[int]:
        """Those in which the side cannot be trusted to go on from the one before."""
        last = self._previous
        if side.after_strangers:
            return set(DIRECTIONS)
        if side.scan == last.scan or side.order == last.order:
            return set()
        between = range(min(side.order, last.order) + 1, max(side.order, last.order))
        if any(page not in self._seen and page not in self._booklet.optional_pages for page in between):
            return set(DIRECTIONS)
        return {BACKWARDS if side.order > last.order else FORWARDS}

    def _add_new(self, side: Side, barred: set[int]) -> None:
        self._seen.update(dict.fromkeys(side.numbers, side))
        for number in side.numbers - self._booklet.optional_pages:
            self._missing &= ~(1 << self._booklet.required.index(number))
        self._directions &= {FORWARDS if side.order > self._newest.order else BACKWARDS}
        self._newest, self._rescan = side, ()
        self._break(barred)

    def _break(self, directions: set[int]) -> None:
        for direction in directions:
            self._breaks[direction] += (self._length,)

    def _is_refeed(self, side: Side) -> bool:
        twin = self._seen.get(side.order)
        if self._booklet.pack.exam.candidate is None or twin is None or twin.numbers != side.numbers:
            return False
        # A refeed breaks the count where it begins. Asking only there spares comparing every page's ink.
        if not self._refeeds and {side.order - self._previous.order} == {self._step} == self._directions:
            return False
        stickers = (page.record.sticker for page in (*side.pages, *twin.pages))
        if len({sticker.value for sticker in stickers if sticker and not sticker.review}) > 1:
            return False
        inks = {a.likeness(b) for a in side.pages for b in twin.pages if a.number == b.number}
        return Likeness.SAME in inks and Likeness.DIFFERENT not in inks


def segment(sides: Sequence[Side], booklet: Booklet) -> list[Segment]:
    options = [list(_options(sides, start, booklet)) for start in range(len(sides))]
    turns = [_turning_costs(sides, index, booklet) for index in range(len(sides))]
    ahead = _costs_ahead(options, turns)
    behind = _costs_behind(options, turns)
    cut_costs = [min(behind[index][way] + ahead[index][way] for way in DIRECTIONS) for index in range(len(sides))]
    segments: list[Segment] = []
    start, way = 0, FORWARDS
    while start < len(sides):
        best = min(options[start], key=lambda o: turns[start][way, o.direction] + o.cost + ahead[o.end][o.direction])
        for first, end in pairwise([start, *(start + offset for offset in best.breaks), best.end]):
            part, extra_costs = sides[first:end], [cost - cut_costs[0] for cost in cut_costs[first:end]]
            in_order = best.in_order or (bool(best.breaks) and _runs_in(best.direction, part))
            segments.append(Segment(part, in_order, _first_doubt(part, extra_costs)))
        start, way = best.end, best.direction
    return segments


_Turns = dict[tuple[int, int], float]


def _options(sides: Sequence[Side], start: int, booklet: Booklet) -> Iterator[_Option]:
    draft = _Draft(booklet, sides[start])
    yield from draft.options(start + 1)
    for index in islice(range(start + 1, len(sides)), MOST_FEEDS * booklet.pack.page_count):
        if not draft.add(sides[index]):
            return
        yield from draft.options(index + 1)


def _turning_costs(sides: Sequence[Side], index: int, booklet: Booklet) -> _Turns:
    """What it costs to go from one direction to another before this side."""
    if index == 0:
        turn = BACKWARDS_FROM_COVER if sides[0].order <= min(booklet.required, default=1) else 0
    else:
        near = [side.scan for side in sides[max(0, index - 2) : index + 2]]
        last, this = sides[index - 1].scan, sides[index].scan
        is_new_load = last != this and near.count(last) == near.count(this) == 2  # a file of one side is no load
        turn = MISHAP if is_new_load else TURN_WITHIN_LOAD
    return {(old, new): turn * (old != new) for old in DIRECTIONS for new in DIRECTIONS}


def _costs_ahead(options: Sequence[Sequence[_Option]], turns: Sequence[_Turns]) -> list[dict[int, float]]:
    """The least cost of everything from each side on, by the direction in which the stack arrives there."""
    costs = [dict.fromkeys(DIRECTIONS, 0.0) for _ in range(len(options) + 1)]
    for start in reversed(range(len(options))):
        for way in DIRECTIONS:
            costs[start][way] = min(
                turns[start][way, option.direction] + option.cost + costs[option.end][option.direction]
                for option in options[start]
            )
    return costs


def _costs_behind(options: Sequence[Sequence[_Option]], turns: Sequence[_Turns]) -> list[dict[int, float]]:
    """The least cost of everything before each side, likewise."""
    costs = [dict.fromkeys(DIRECTIONS, math.inf) for _ in range(len(options) + 1)]
    costs[0][FORWARDS] = 0
    for start, endings in enumerate(options):
        setting_out = {new: min(costs[start][old] + turns[start][old, new] for old in DIRECTIONS) for new in DIRECTIONS}
        for option in endings:
            arrival = costs[option.end]
            arrival[option.direction] = min(arrival[option.direction], setting_out[option.direction] + option.cost)
    return costs


def _runs_in(direction: int, sides: Sequence[Side]) -> bool:
    return all((after.order - before.order) * direction >= 0 for before, after in pairwise(sides))


def _first_doubt(sides: Sequence[Side], extra_costs: Sequence[float]) -> int | None:
    seen = set(sides[0].numbers)
    for index in range(1, len(sides)):
        # A refed sheet is tied to the booklet by its ink, whatever the numbers allow.
        if extra_costs[index] < DOUBT and seen.isdisjoint(sides[index].numbers):
            return index
        seen |= sides[index].numbers
    return None
