"""What is wrong, or looks wrong, with an exam that is still being zoned."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pydantic

from pipeline.authoring.packing import KeyRow, key_csv
from pipeline.errors import PackError
from pipeline.exam import OVERHANG_MM, Box, ChoiceField, EssayField, Exam, UnderlineField
from pipeline.pack import describe_invalid
from pipeline.pack.key import parse_key, unknown_word
from pipeline.readers.words import Word

# Neighbouring table cells share their border, and hand-drawn boxes are no more exact than this.
TOUCHING_MM = 0.6
STICKER = "sticker"

WordsOf = Callable[[UnderlineField], Sequence[Word]]
IsPrinted = Callable[[int, Box], bool]


@dataclass(frozen=True)
class Problem:
    field: str | None
    message: str
    blocking: bool = False  # the pack would be refused


def validate(settings: Mapping[str, Any]) -> Exam | list[Problem]:
    """The exam, or why it is none: every zone that is off its page, else the first fault."""
    try:
        return Exam.model_validate(settings)
    except pydantic.ValidationError as error:
        return list(_off_page(settings)) or [_first_fault(settings, error)]


def _off_page(settings: Mapping[str, Any]) -> Iterator[Problem]:
    width, height = settings["page_size"]
    sticker = (settings.get("candidate") or {}).get("barcode")
    for zone in [*settings["fields"], *([sticker | {"id": STICKER}] if sticker else [])]:
        x, y, across, down = Box.around(Box(*part["box"]) for part in (zone, *zone.get("options", ())))
        if min(x, y) < 0 or x + across > width + OVERHANG_MM or y + down > height + OVERHANG_MM:
            yield Problem(zone["id"], f"{zone['id']} is partly off the page.", blocking=True)


def _first_fault(settings: Mapping[str, Any], error: pydantic.ValidationError) -> Problem:
    match error.errors()[0]["loc"]:
        case ("fields", int(index), str(kind), *_):
            name = settings["fields"][index]["id"]
            reason = describe_invalid(error).removeprefix(f"fields[{index}].{kind}").lstrip(".: ")
            return Problem(name, f"{name or 'A field'}: {reason}", blocking=True)
    return Problem(None, describe_invalid(error), blocking=True)


def zone_problems(exam: Exam, words_of: WordsOf, is_printed: IsPrinted) -> Iterator[Problem]:
    parts = [(field.id, field.page, box) for field in exam.fields for box in field.answer_boxes]
    parts += [(STICKER, exam.sticker.page, exam.sticker.box)] if exam.sticker else []
    for page in sorted({page for _, page, _ in parts}):
        boxes = [(name, box.grown(-TOUCHING_MM)) for name, at, box in parts if at == page]
        clashes = ((one, other) for (one, a), (other, b) in combinations(boxes, 2) if a.overlaps(b))
        for one, other in dict.fromkeys(clashes):
            yield Problem(other, f"Options of {one} overlap." if one == other else f"{one} and {other} overlap.")
    for field in exam.fields:
        if isinstance(field, UnderlineField) and not words_of(field):
            yield Problem(field.id, f"{field.id} is empty: it needs a blank that has its words.")
        options = field.options if isinstance(field, ChoiceField) else ()
        if empty := [option.label for option in options if not is_printed(field.page, option.box.grown(TOUCHING_MM))]:
            yield Problem(field.id, f"{field.id} is empty: nothing is printed at {', '.join(empty)}.")
    if not exam.fields:
        yield Problem(None, "There are no fields yet.")
    if exam.candidate is None:
        yield Problem(None, "No sticker or field names the candidate, so results are anonymous.")


def key_problems(exam: Exam, rows: Sequence[KeyRow], words_of: WordsOf) -> Iterator[Problem]:
    """Answers that nobody could give."""
    for row in rows:
        try:
            ((name, entry),) = parse_key(key_csv([row]), exam).items()
        except PackError as error:
            yield Problem(row.field, str(error).removeprefix("key.csv: row 2: "), blocking=True)
            continue
        field = exam.field_by_id[name]
        if isinstance(field, UnderlineField) and (why := unknown_word(entry, field, [w.name for w in words_of(field)])):
            yield Problem(row.field, why, blocking=True)


def unanswered(exam: Exam, rows: Iterable[KeyRow]) -> list[str]:
    exempt = {row.field for row in rows} | set(exam.candidate.fields if exam.candidate else ())
    return [field.id for field in exam.fields if field.id not in exempt and not isinstance(field, EssayField)]
