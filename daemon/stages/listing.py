"""Keeps each test's entries in the lists that people work from."""

from collections.abc import Iterator

from daemon.store import Database, answers, batches, tests
from daemon.store.answers import Entry, Waits
from pipeline.assembly import Status, Test
from pipeline.exam import EssayField, Field
from pipeline.pack import Pack
from pipeline.pack.key import SCORE_DIGITS, Key
from pipeline.readers.underline import NO_WORDS
from pipeline.records import Reading
from pipeline.results import Result, needs_repair, waits


def enter(db: Database, test_id: str, test: Test, result: Result, pack: Pack | None) -> None:
    batch = batches.of_scan(db, min(page.position for page in test.pages).scan)
    tests.place(db, test_id, batch, needs_repair(result))
    # An erroneous test is repaired first, since a rescan may settle its doubts.
    graded = pack and test.status is not Status.ERRONEOUS
    answers.replace(db, test_id, _entries(test, result, pack) if pack and graded else ())


def strike(db: Database, test_id: str) -> None:
    answers.replace(db, test_id, ())


def _entries(test: Test, result: Result, pack: Pack) -> Iterator[Entry]:
    for name, answer in result["answers"].items():
        field = pack.exam.field_by_id[name]
        if isinstance(field, EssayField):
            yield _essay(field, result, pack)
        else:
            yield Entry(name, answer["value"], answer["confidence"], _urgency(field, test.readings[name], pack.key))


def _essay(field: EssayField, result: Result, pack: Pack) -> Entry:
    """Each part is listed with the points of the whole, and the first one waits for them."""
    parts = {part.id: result["answers"][part.id] for part in pack.exam.parts_of(field) if part.id in result["answers"]}
    if any(map(waits, parts.values())):
        return Entry(field.id, None, 1, Waits.ESSAY if field.id == next(iter(parts)) else Waits.NO)
    marks = [part["points"] for part in parts.values() if "points" in part]
    return Entry(field.id, round(sum(marks), SCORE_DIGITS) if marks else "blank", 1, Waits.NO)


def _urgency(field: Field, reading: Reading, key: Key | None) -> Waits:
    if not reading.review:
        return Waits.NO
    if reading.reason == NO_WORDS:
        return Waits.BLANK
    entry = (key or {}).get(field.id)
    if entry is None or not entry.counts:
        return Waits.DOUBT
    # Handwriting that is wrong in every way that it may be read earns the same whichever it is.
    likely = [reading.value, *(text for text, _ in reading.rivals)]
    surely_wrong = reading.rivals and not any(entry.is_right(field, value) for value in likely)
    return Waits.DOUBT if surely_wrong else Waits.DECISIVE
