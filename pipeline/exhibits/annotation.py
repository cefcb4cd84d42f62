"""What is drawn on a page to show how it was read and scored, on the screen and in print alike."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from pipeline.assembly.decisions import as_value
from pipeline.exam import Box, ChoiceField, EssayField, Exam, Field, UnderlineField
from pipeline.pack import Pack
from pipeline.pack.key import Rule
from pipeline.readers.words import Word
from pipeline.results import Result, points_of, text_of, waits

WordsOf = Callable[[Pack, UnderlineField], Sequence[Word]]

TAG_HEIGHT_MM, LETTER_WIDTH_MM = 4.4, 1.6
RING_MM = 0.9


class Outcome(StrEnum):
    RIGHT = "right"
    PARTLY = "partly right"
    WRONG = "wrong"
    EMPTY = "no answer"
    WAITS = "waits"
    MARKED = "marked"
    VOID = "void"
    FREE = "free"
    READ = "read"  # there is no key for it


@dataclass(frozen=True)
class Judged:
    field: Field
    answer: Mapping[str, Any]
    outcome: Outcome
    points: str  # such as "1/2"; empty if it is not scored

    @property
    def value(self) -> str:
        return "" if isinstance(self.field, EssayField) else spelt(self.answer["value"], "")


@dataclass(frozen=True)
class Note:
    judged: Judged
    rings: tuple[Box, ...]  # round each option or word that was read as chosen
    text: str
    tag: Box  # where the text goes


def spelt(value: str | Sequence[str] | None, empty: str = "no answer") -> str:
    return text_of(value) or empty


def figure(points: Decimal | float) -> str:
    return f"{round(float(points), 2):g}"


def judge(result: Result, pack: Pack) -> list[Judged]:
    key = pack.key if pack.key and result["score"] is not None else {}
    points = points_of(result, pack.exam, key)
    judged = []
    for field in (field for field in pack.exam.fields if field.id in result["answers"]):
        answer, entry = result["answers"][field.id], key.get(field.id)
        if waits(answer):
            outcome = Outcome.WAITS
        elif entry and not entry.counts:
            outcome = Outcome.VOID if entry.rule is Rule.VOID else Outcome.FREE
        elif "points" in answer or not answer["value"]:
            outcome = Outcome.MARKED if "points" in answer else Outcome.EMPTY
        elif entry is None:
            outcome = Outcome.READ
        elif entry.is_right(field, as_value(answer["value"])):
            outcome = Outcome.RIGHT
        else:
            outcome = Outcome.PARTLY if points[field.id] > 0 else Outcome.WRONG
        shown = [points.get(field.id), entry.points if entry and outcome is not Outcome.VOID else None]
        judged.append(Judged(field, answer, outcome, "/".join(figure(each) for each in shown if each is not None)))
    return judged


def notes_on(page: int, judged: Sequence[Judged], pack: Pack, words: WordsOf) -> Iterator[Note]:
    own = [each for each in judged if each.field.page == page]
    taken = [box for each in own for box in each.field.answer_boxes]
    for each in own:
        field, chosen = each.field, each.answer["value"] or ()
        places = [(option.label, option.box) for option in field.options] if isinstance(field, ChoiceField) else []
        if isinstance(field, UnderlineField) and chosen:
            places = [(word.name, word.box) for word in words(pack, field)]
        value = "" if isinstance(field, UnderlineField) else each.value
        outcome = "" if each.outcome is Outcome.READ else each.outcome
        text = " ".join(filter(None, (f"{field.id}:", value, outcome, each.points)))
        taken.append(_free_place(field.box, len(text) * LETTER_WIDTH_MM + 2, taken, pack.exam))
        yield Note(each, tuple(box.grown(RING_MM) for name, box in places if name in chosen), text, taken[-1])


def _free_place(box: Box, width: float, taken: Sequence[Box], exam: Exam) -> Box:
    """Beside the field, where the tag hides no answer and no other tag, if there is such a place."""
    right, bottom = box.x + box.width, box.y + box.height
    corners = [(right + 1, box.y), (right - width, bottom), (right - width, bottom - TAG_HEIGHT_MM)]
    corners += [(box.x - width - 1, box.y), (box.centre[0] - width / 2, box.y)]
    corners += [(box.x, box.y - row * TAG_HEIGHT_MM) for row in range(1, 6)]
    places = [Box(x, y, width, TAG_HEIGHT_MM) for x, y in corners if 0 <= x <= exam.page_size[0] - width and y >= 0]
    free = (place for place in places if not any(map(place.grown(-0.1).overlaps, taken)))
    return next(free, Box(box.x, box.y, width, TAG_HEIGHT_MM))
