"""Page records made by hand, for testing assembly without images."""

from dataclasses import dataclass, replace
from functools import cache
from unittest import mock

from hypothesis import strategies as st

from pipeline import fingerprint
from pipeline.assembly import Booklet, Page, Position, cut, group
from pipeline.exam import Exam
from pipeline.fingerprint import Likeness
from pipeline.pack import Pack
from pipeline.records import Fault, Kind, PageRecord, Reading, Severity

BLANK = PageRecord(Kind.BLANK)
STRANGER = PageRecord(Kind.UNKNOWN, faults=(Fault("unknown-page", Severity.ERROR, "A page was not recognised."),))


def ink_by_name():
    """Here a fingerprint is the name of its sheet, and an empty one has too little ink to tell."""

    def compare(one, other):
        return Likeness.UNTOLD if not (one and other) else Likeness.SAME if one == other else Likeness.DIFFERENT

    return mock.patch.object(fingerprint, "compare", compare)


@cache
def booklets(pages=4, copies=False, anonymous=False, optional=(), unanswered=()):
    zone = {"box": [10, 10, 50, 10]}
    answered = [page for page in range(1, pages + 1) if page not in unanswered]
    exam = {
        "format": 1,
        "id": "X",
        "blank": ["blank.pdf"],
        "page_size": [210, 297],
        "page_code": "{exam}/{page}/{copy}" if copies else "{exam}/{page}",
        "candidate": None if anonymous else {"barcode": {"page": 1, **zone}},
        "fields": [{"id": f"q{page}", "type": "number", "page": page, **zone} for page in answered],
    }
    return {"X": Booklet(Pack(Exam.model_validate(exam), (), pages, "v1"), frozenset(optional))}


def sheet(person, page, *, copy=None, sticker=None, ink=True):
    """Its one answer is its writer's name, so that a test shows whose pages it holds."""
    return PageRecord(
        Kind.FORM,
        "X",
        page,
        copy,
        sticker=Reading(sticker or person, 1.0) if page == 1 else None,
        readings={f"q{page}": Reading(person, 1.0)},
        fingerprint=f"{person}/{page}" if ink else "",
    )


def records(text, **options):
    """ "A1 A2 _ ? | B1" is two pages of A, a blank, an unknown page, and then a second file with B's cover."""
    marks = {"_": BLANK, "?": STRANGER}
    return [
        [marks.get(word) or sheet(word[0], int(word[1:]), **options) for word in file.split()]
        for file in text.split("|")
    ]


def pages_of(files, same_feed=()):
    return [
        Page(Position(scan, frame), f"scan_{scan}.tif", record, record.page, same_feed=scan in same_feed)
        for scan, file in enumerate(files, 1)
        for frame, record in enumerate(file)
    ]


def assemble(files, exam=None, same_feed=()):
    exam = exam or booklets()
    with ink_by_name():
        return group(cut(pages_of(records(files) if isinstance(files, str) else files, same_feed), exam), exam)


def writers(test):
    return {reading.value for page in test.pages for reading in page.record.readings.values()}


@dataclass(frozen=True)
class Stack:
    exam: dict
    feeds: list  # for each person, the numbers of the pages that were scanned, in order
    files: list


@st.composite
def feeds(draw, pages):
    """What became of one booklet."""
    order = list(range(1, pages + 1))
    for mishap in draw(st.lists(st.sampled_from(["lost", "shuffled", "refed"]), max_size=2)):
        at = draw(st.integers(0, len(order) - 1))
        if mishap == "shuffled":
            order = list(draw(st.permutations(order)))
        elif mishap == "refed":
            order.insert(at, order[at])
        else:
            order = order[:at] + order[at + draw(st.integers(1, pages)) :] or order
    return order


@st.composite
def stacks(draw, copies=False, most=7):
    pages = draw(st.sampled_from([1, 2, 3, 4, 6]))
    whole = list(range(1, pages + 1))
    fed = draw(st.lists(st.one_of(st.just(whole), feeds(pages)), min_size=1, max_size=most))
    if draw(st.booleans()):
        fed = [order[::-1] for order in reversed(fed)]
    row = [sheet(f"P{n}", page, copy=f"{n}" if copies else None) for n, order in enumerate(fed) for page in order]
    if copies and draw(st.booleans()):
        row = list(draw(st.permutations(row)))
    if copies and draw(st.booleans()):
        unread = draw(st.integers(0, len(row) - 1))
        row[unread] = replace(row[unread], copy=None)
    for extra in draw(st.lists(st.sampled_from([BLANK, STRANGER]), max_size=3)):
        row.insert(draw(st.integers(0, len(row))), extra)
    ends = sorted({*draw(st.lists(st.integers(1, len(row)), max_size=2 * most)), len(row)})
    return Stack(booklets(pages, copies), fed, [row[start:end] for start, end in zip([0, *ends], ends, strict=False)])
