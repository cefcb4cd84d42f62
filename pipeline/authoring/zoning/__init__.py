"""Finds the fields of a blank form from its picture, with its words as hints."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.zoning import wording
from pipeline.authoring.zoning.codes import infer_codes
from pipeline.authoring.zoning.naming import field_names, in_reading_order, question_names
from pipeline.authoring.zoning.page import PX, Page
from pipeline.authoring.zoning.survey import Answer, Question, Survey
from pipeline.exam import Box, ChoiceField, Exam, UnderlineField
from pipeline.form import code_box
from pipeline.readers.words import Word, words_of
from pipeline.vision.codes import zxing

Settings = dict[str, Any]  # a part of exam.json

# A bubbled grid with fewer columns of digits than this is a version or a date, not a candidate's number.
SHORTEST_ID = 4
MARKINGS = {
    "fill": "It is set to fill: a filled option is chosen, and a fill that is crossed out is withdrawn.",
    "cross": "It is set to cross: a cross or tick is chosen, and a blacked-out option is withdrawn.",
}


@dataclass(frozen=True)
class Zoning:
    exam: Exam
    notes: tuple[str, ...]  # guesses that a person should check


@dataclass(frozen=True)
class _Findings:
    questions: list[tuple[Question, list[Settings]]]
    codes: list[str]
    sticker: Box | None
    is_empty: bool
    strays: int
    asks_for_crosses: bool


def zone(
    blank: BlankForm,
    name: str,
    *,
    language: str = "eng",
    marking: str | None = None,
    progress: Callable[[int], object] = lambda page: None,
) -> Zoning:
    """`name` is the exam's id, unless its page codes give one."""
    pages: dict[int, _Findings] = {}
    for number in range(1, len(blank.pages) + 1):
        pages[number] = _survey(blank, number, language)
        progress(number)
    questions = [question for page in pages.values() for question in page.questions]
    fields = list(_named(questions, marking or ("cross" if pages[1].asks_for_crosses else "fill")))
    optional = [number for number, page in pages.items() if number > 1 and page.is_empty and not page.questions]
    codes = infer_codes({number: page.codes for number, page in pages.items() if page.codes or number not in optional})
    settings = {
        "format": 1,
        "id": codes.exam or name,
        "language": language,
        "blank": blank.names,
        "page_size": blank.size,
        "page_code": codes.pattern,
        "page_codes": codes.by_page,
        "optional_pages": optional,
        "candidate": _candidate(pages[1].sticker, fields),
        "fields": fields,
    }
    exam = Exam.model_validate(settings)
    return Zoning(exam, tuple(_notes(exam, pages)))


def choices_in(blank: BlankForm, page: int, area: Box, downwards: bool | None = None) -> list[Settings]:
    """The choice fields in an area, still without names: by rows, by columns, or as they seem to be meant."""
    survey = Survey(Page(blank.grey(page, PX)), [])
    return [_settings(survey.page, page, answer) for answer in survey.choices_in(survey.page.straight(area), downwards)]


def _survey(blank: BlankForm, number: int, language: str) -> _Findings:
    grey, words = blank.grey(number, PX), page_words(blank, number, Box(0, 0, *blank.size), language)
    codes = zxing(grey)
    for code in codes:  # the eyes of a QR code are squares in a row, and OCR finds numbers in it
        cv2.polylines(
            cv2.fillConvexPoly(grey, code.corners.astype(int), 255), [code.corners.astype(int)], True, 255, PX
        )
    words = [word for word in words if not any(code_box(code.corners / PX).overlaps(word.box) for code in codes)]
    survey = Survey(Page(grey), words, typed=blank.is_typed(number), is_cover=number == 1)
    questions = in_reading_order(survey.questions())
    return _Findings(
        [(question, [_settings(survey.page, number, answer) for answer in question.answers]) for question in questions],
        [code.text for code in codes],
        survey.sticker and survey.page.as_printed(survey.sticker),
        survey.is_empty,
        survey.strays(questions),
        bool(wording.CROSS.search(wording.said(words))),
    )


def page_words(blank: BlankForm, page: int, box: Box, language: str) -> list[Word]:
    return words_of(blank.as_pack(language), UnderlineField(id="words", type="underline", page=page, box=box))


def _settings(page: Page, number: int, answer: Answer) -> Settings:
    settings: Settings = {"type": answer.type, "page": number, "box": page.as_printed(answer.box)}
    if answer.type == "choice":
        settings["select"] = "many" if answer.several else "one"
        settings["options"] = [{"label": label, "box": page.as_printed(box)} for label, box in answer.options]
    return settings


def _named(questions: Sequence[tuple[Question, list[Settings]]], marking: str) -> Iterator[Settings]:
    for name, (_, fields) in zip(question_names([question for question, _ in questions]), questions, strict=True):
        for field_name, field in zip(field_names(name, len(fields)), fields, strict=True):
            names = {"id": field_name, "question": name if len(fields) > 1 else None}
            yield names | field | ({"marking": marking} if field["type"] == "choice" else {})


def _candidate(sticker: Box | None, fields: Sequence[Settings]) -> Settings | None:
    if sticker:
        return {"barcode": {"page": 1, "box": sticker}}
    digits = [field for field in fields if [option["label"] for option in field.get("options", ())] == [*"0123456789"]]
    first = [field["id"] for field in digits if field["question"] == digits[0]["question"]]
    return {"fields": first} if len(first) >= SHORTEST_ID and first[0].startswith("grid") else None


def _notes(exam: Exam, pages: Mapping[int, _Findings]) -> Iterator[str]:
    if choice := next((field for field in exam.fields if isinstance(field, ChoiceField)), None):
        yield f"Check the marking. {MARKINGS[choice.marking]}"
    for number, page in pages.items():
        if page.strays:
            yield f"Page {number} has circles or squares that are in no field: {page.strays}."
    if exam.candidate is None:
        yield "No place for a sticker or a candidate's number was found, so the exam is anonymous."
    elif names := exam.candidate.fields:
        yield f"The fields {names[0]} to {names[-1]} are taken for the candidate's number."
    if not (exam.page_code or exam.page_codes):
        yield "No page codes were found, so pages are told apart by their look."
    if proposed := [field.id for field in exam.fields if isinstance(field, UnderlineField)]:
        yield f"Check that words are to be underlined in {', '.join(proposed)}."
    for number in sorted(set(pages) - {zone.page for zone in exam.zones().values()}):
        kind = "looks empty, and is optional" if number in exam.optional_pages else "has no fields, but is required"
        yield f"Page {number} {kind}."
