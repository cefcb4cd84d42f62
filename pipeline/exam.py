"""The contents of exam.json, validated."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

import pydantic
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

Name = Annotated[str, pydantic.StringConstraints(min_length=1)]
Language = Annotated[str, pydantic.StringConstraints(pattern=r"^\w+(\+\w+)*$")]  # Tesseract's, such as srp+eng

MM_PER_INCH = 25.4
# A box may overhang the page by this much, since zones drawn to the edge get rounded outwards.
OVERHANG_MM = 0.5
# Larger than any sheet that a document scanner takes; a page size beyond it is in the wrong unit.
LARGEST_PAGE_MM = 500
SMALLEST_PAGE_MM = 20
PageSide = Annotated[float, pydantic.Field(ge=SMALLEST_PAGE_MM, le=LARGEST_PAGE_MM)]


class Box(NamedTuple):
    """Millimetres from the top-left corner of the blank."""

    x: NonNegativeFloat
    y: NonNegativeFloat
    width: PositiveFloat
    height: PositiveFloat

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        left, top, right, bottom = zip(*((x, y, x + width, y + height) for x, y, width, height in boxes), strict=True)
        return cls(min(left), min(top), max(right) - min(left), max(bottom) - min(top))

    def holds(self, place: tuple[float, float]) -> bool:
        return 0 <= place[0] - self.x <= self.width and 0 <= place[1] - self.y <= self.height

    def overlaps(self, other: "Box") -> bool:
        return -other.width < other.x - self.x < self.width and -other.height < other.y - self.y < self.height

    def grown(self, margin: float) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)


class Strict(pydantic.BaseModel):
    # An unknown key is refused, because a misspelt "marking" would silently change every answer.
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Zone(Strict):
    page: PositiveInt
    box: Box


class BaseField(Zone):
    id: Name
    question: Name | None = None

    @property
    def question_id(self) -> str:
        return self.question or self.id

    @property
    def answer_boxes(self) -> list[Box]:
        """Where the candidate marks or writes."""
        return [self.box]


class Option(Strict):
    label: Annotated[str, pydantic.StringConstraints(pattern=r"^[^\s|]+$")]
    box: Box


class ChoiceField(BaseField):
    type: Literal["choice"]
    select: Literal["one", "many"] = "one"
    marking: Literal["fill", "cross"] = "fill"
    options: tuple[Option, ...] = pydantic.Field(min_length=1)

    @property
    def answer_boxes(self) -> list[Box]:
        return [option.box for option in self.options]

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        _refuse_repeats("options", "label", (option.label for option in self.options))
        return self


class UnderlineField(BaseField):
    type: Literal["underline"]


class NumberField(BaseField):
    type: Literal["number"]
    integer: bool = False  # no decimal point
    signed: bool = True  # may start with a minus
    length: PositiveInt | tuple[PositiveInt, PositiveInt] | None = None  # digits: exactly, or least and most

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if isinstance(self.length, tuple) and self.length[0] > self.length[1]:
            raise ValueError("length: the least must come before the most")
        return self


class LetterField(BaseField):
    type: Literal["letter"]
    letters: Annotated[str, pydantic.StringConstraints(pattern=r"^[A-Z]+$")] = "ABCDEFGH"


class EssayField(BaseField):
    type: Literal["essay"]


Field = Annotated[
    ChoiceField | UnderlineField | NumberField | LetterField | EssayField, pydantic.Field(discriminator="type")
]


class Sticker(Zone):
    symbology: Literal["code128", "code39", "qr"] = "code128"


class Candidate(Strict):
    barcode: Sticker | None = None
    fields: tuple[Name, ...] = ()
    pattern: re.Pattern[str] | None = None  # the whole id must match

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if bool(self.barcode) == bool(self.fields):
            raise ValueError('give either "barcode" or "fields"')
        return self


class Exam(Strict):
    format: Literal[1]
    id: Name
    title: str = ""
    language: Language = "eng"
    blank: tuple[Name, ...] = pydantic.Field(min_length=1)
    page_size: tuple[PageSide, PageSide]
    page_code: Name | None = None
    page_codes: dict[PositiveInt, Name] | None = None
    optional_pages: tuple[PositiveInt, ...] = ()
    candidate: Candidate | None = None
    fields: tuple[Field, ...]

    @cached_property
    def field_by_id(self) -> dict[str, Field]:
        return {field.id: field for field in self.fields}

    @property
    def sticker(self) -> Sticker | None:
        return self.candidate.barcode if self.candidate else None

    @property
    def has_copies(self) -> bool:
        return "{copy}" in (self.page_code or "")

    @property
    def cover(self) -> int:
        """The page that names the candidate."""
        if self.candidate and self.candidate.fields:
            return self.field_by_id[self.candidate.fields[0]].page
        return self.sticker.page if self.sticker else 1

    def parts_of(self, essay: EssayField) -> list[EssayField]:
        """The essay fields of its question, such as one on each of two pages. They are marked as one."""
        essays = (field for field in self.fields if isinstance(field, EssayField))
        return [field for field in essays if field.question_id == essay.question_id]

    def zones(self) -> dict[str, Zone]:
        """Everything that has a place on a page, by its key in exam.json."""
        zones: dict[str, Zone] = {f"fields[{field.id}]": field for field in self.fields}
        return zones | ({"candidate.barcode": self.sticker} if self.sticker else {})

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        _refuse_repeats("fields", "id", (field.id for field in self.fields))
        for name in self.candidate.fields if self.candidate else ():
            if not isinstance(self.field_by_id.get(name), ChoiceField | NumberField | LetterField):
                raise ValueError(f"candidate.fields: {name!r} is not a choice, number or letter field")
        return self

    @model_validator(mode="after")
    def _check_codes(self) -> Self:
        if self.page_code and self.page_codes:
            raise ValueError("page_codes: give this or page_code, not both")
        _refuse_repeats("page_codes", "code", (self.page_codes or {}).values())
        slots = re.findall(r"\{(.*?)\}", self.page_code or "")
        _refuse_repeats("page_code", "placeholder", slots)
        if unknown := set(slots) - {"exam", "page", "copy"}:
            raise ValueError(f"page_code: {{{min(unknown)}}} is not one of {{exam}}, {{page}} and {{copy}}")
        if self.page_code and "page" not in slots:
            raise ValueError("page_code: it must contain {page}")
        return self

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        width, height = self.page_size
        for key, zone in self.zones().items():
            if zone.page in self.optional_pages:
                raise ValueError(f"optional_pages: page {zone.page} holds {key}, so it cannot be optional")
            options = zone.options if isinstance(zone, ChoiceField) else ()
            for box in (zone.box, *(option.box for option in options)):
                if box.x + box.width > width + OVERHANG_MM or box.y + box.height > height + OVERHANG_MM:
                    raise ValueError(f"{key}: box {list(box)} leaves the {width:g} x {height:g} mm page")
        return self


def _refuse_repeats(key: str, what: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"{key}: the {what} {value!r} occurs {count} times")
