"""Stage one: cuts a stack into runs, from page numbers, copy serials and the likeness of refed sheets."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby

from pipeline.assembly import faults
from pipeline.assembly.copies import cut_by_copy, same_copy
from pipeline.assembly.disorder import out_of_step, unordered
from pipeline.assembly.model import Booklet, Page, Position, Run
from pipeline.assembly.segments import Segment, Side, segment
from pipeline.records import Fault, Kind

# One stray sheet, both sides, may lie inside a booklet. More may hide the end of one and the start of the next.
MOST_STRANGERS = 2
# Unknown pages in a row make one run, so that a stray booklet is one problem; but of no more frames than this.
STRANGERS_PER_RUN = 32


def cut(stack: Sequence[Page], booklets: Mapping[str, Booklet], resumes: bool = False) -> list[Run]:
    """Every page lands in one run, except blank backs and the pages of exams that are not in `booklets`.

    A stack that `resumes` comes after other files, and so may begin within a booklet.

    It must not look at a record's readings or placement, which the daemon leaves out to save memory.
    """
    printed = [page for page in stack if page.record.kind is not Kind.BLANK]
    runs: list[Run] = []
    for exam, sides in _sides_by_exam(printed, booklets).items():
        booklet = booklets[exam]
        runs += cut_by_copy(sides, booklet) if booklet.pack.exam.has_copies else _cut_by_order(sides, booklet, resumes)
    runs = _adopt(runs, printed, booklets, Kind.UNKNOWN)
    runs = _adopt(runs, stack, booklets, Kind.BLANK)
    return sorted([*runs, *_strangers(runs, printed)], key=lambda run: run.pages[0].position)


def _sides_by_exam(printed: Sequence[Page], booklets: Mapping[str, Booklet]) -> dict[str, list[Side]]:
    sides: dict[str, list[Side]] = defaultdict(list)
    last_seen: dict[str, int] = {}
    for index, page in enumerate(printed):
        exam = page.record.exam
        if exam is None or exam not in booklets or page.number is None:
            continue
        strangers = index - last_seen.get(exam, index) - 1
        if index and _are_one_spread(printed[index - 1], page):
            left = sides[exam].pop()
            sides[exam].append(replace(left, pages=(*left.pages, page), numbers=left.numbers | {page.number}))
        else:
            too_many = strangers > min(MOST_STRANGERS, len(booklets[exam].required) - 1)
            sides[exam].append(Side((page,), frozenset({page.number}), too_many))
        last_seen[exam] = index
    return sides


def _are_one_spread(left: Page, right: Page) -> bool:
    same_sheet = left.position[:2] == right.position[:2] and left.record.exam == right.record.exam
    return same_sheet and left.number not in (None, right.number) and same_copy(left, right)


def _cut_by_order(sides: Sequence[Side], booklet: Booklet, resumes: bool) -> Iterator[Run]:
    segments = segment(sides, booklet)
    runs = [Run(booklet.pack.exam.id, tuple(page for side in s.sides for page in side.pages)) for s in segments]
    disorder = dict(chain(out_of_step(runs, booklet, resumes), unordered(runs, sides, booklet)))
    for index, run in enumerate(runs):
        neighbours = [(segments[i], runs[i]) for i in (index - 1, index + 1) if 0 <= i < len(runs)]
        doubt = next(_doubts(segments[index], run, neighbours, booklet), disorder.get(index))
        yield replace(run, faults=(doubt,) if doubt else ())


def _doubts(own: Segment, run: Run, neighbours: Sequence[tuple[Segment, Run]], booklet: Booklet) -> Iterator[Fault]:
    cover = booklet.pack.exam.cover
    if len(neighbours) == 2 and _between_passes(neighbours[0][1], run, neighbours[1][1], booklet):
        yield faults.two_passes(run.pages[0])
    for beside, other in neighbours:
        if not own.in_order and cover not in other.numbers:
            yield faults.shuffled_beside_coverless(run.pages[0], other.pages[0])
        if not beside.in_order and cover not in run.numbers:
            yield faults.shuffled_beside_coverless(other.pages[0], run.pages[0])
    if own.doubtful_at:
        yield faults.doubtful_join(own.sides[own.doubtful_at - 1].pages[-1], own.sides[own.doubtful_at].pages[0])


def _between_passes(before: Run, run: Run, after: Run, booklet: Booklet) -> bool:
    """Where a pass of fronts or covers meets a pass of the rest, the last and the first look like one booklet."""
    in_files = [{page.number for page in pages} for _, pages in groupby(run.pages, lambda page: page.position.scan)]
    if in_files == [before.numbers, after.numbers] and before.numbers.isdisjoint(after.numbers):
        return True
    sides = [{number % 2 for number in other.numbers} for other in (before, after)]
    looks_whole = len(booklet.required) > 2 and not booklet.missing(run.numbers)
    return sides in ([{0}, {1}], [{1}, {0}]) and len(run.numbers) > 1 and not looks_whole


def _adopt(runs: Sequence[Run], row: Sequence[Page], booklets: Mapping[str, Booklet], kind: Kind) -> list[Run]:
    """Gives each run the unknown or blank pages that lie just where it lacks a page."""
    index_of = {page.position: index for index, page in enumerate(row)}
    loose = {index for index, page in enumerate(row) if page.record.kind is kind}
    adopted = []
    for run in runs:
        pages = list(run.pages)
        for index, number in _vacancies(run, index_of, booklets[run.exam or ""], kind):
            if index in loose:
                loose.remove(index)
                pages.append(replace(row[index], number=number if kind is Kind.BLANK else None))
        adopted.append(replace(run, pages=tuple(sorted(pages, key=lambda page: page.position))))
    return adopted


def _vacancies(run: Run, index_of: Mapping[Position, int], booklet: Booklet, kind: Kind) -> list[tuple[int, int]]:
    """Places next to the run's pages, with the absent page that would lie there.

    A blank stands in for an optional page and an unknown page for any other, unless the copy may have it elsewhere.
    """
    if kind is Kind.BLANK:
        absent = set(booklet.optional_pages - run.numbers)
    else:
        absent = set() if booklet.pack.exam.has_copies else set(booklet.missing(run.numbers))
    numbered = [(index_of[page.position], page.number) for page in run.pages if page.number]
    direction = -1 if numbered[0][1] > numbered[-1][1] else 1
    places = []
    for index, number in numbered:
        for step in (1, -1):
            if (wanted := number + step * direction) in absent:
                absent.remove(wanted)
                places.append((index + step, wanted))
    return places


def _strangers(runs: Sequence[Run], printed: Sequence[Page]) -> Iterator[Run]:
    taken = {page.position for run in runs for page in run.pages}

    def batch(page: Page) -> tuple[int, int] | None:
        is_stranger = page.record.kind is Kind.UNKNOWN and page.position not in taken
        return (page.position.scan, page.position.frame // STRANGERS_PER_RUN) if is_stranger else None

    return (Run(None, tuple(pages)) for key, pages in groupby(printed, batch) if key)
