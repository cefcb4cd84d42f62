"""An exam as its author writes it: the contents of EXAM.toml, validated."""

import tomllib
import unicodedata
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, model_validator

from pipeline.errors import PackError
from pipeline.exam import Language, Strict
from pipeline.pack import describe_invalid

PAPERS = {"A4": (210.0, 297.0), "Letter": (215.9, 279.4)}
# Decoders guess at the encoding of anything but ASCII, and a longer id would make the QR code's dots too small.
EXAM_ID = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,23}$"


def _as_text(value: Any) -> Any:
    """TOML lets people write 42 for "42", and editors differ on how they store an accent."""
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return f"{Decimal(str(value)):f}"
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _as_answer(value: Any) -> Any:
    return " ".join(map(str, map(_as_text, value))) if isinstance(value, list) else _as_text(value)


Text = Annotated[str, BeforeValidator(_as_text)]
Answer = Annotated[str, BeforeValidator(_as_answer)]  # as in key.csv


class Style(Strict):
    font: str = "Vera"  # a built-in family, or a TrueType file
    bold_font: str | None = None
    size: float = pydantic.Field(default=10.5, ge=8, le=24)  # points
    leading: float = pydantic.Field(default=1.35, ge=1.1, le=3)
    passage_leading: float = pydantic.Field(default=1.9, ge=1.3, le=3)  # leaves room to underline
    shape: Literal["circle", "square"] = "circle"
    option_size: float = pydantic.Field(default=5, ge=3.5, le=9)  # mm
    marking: Literal["fill", "cross"] = "fill"
    frames: bool = True


class Words(Strict):
    """What the typesetter itself prints, for booklets in other languages."""

    sticker: Text = "Candidate's sticker"
    answer: Text = "Answer"
    points: Text = "pt"
    continued: Text = "continued"


class Part(Strict):
    """What becomes one field."""

    text: Text = ""
    answer: Answer | None = None
    points: float | None = pydantic.Field(default=None, ge=0)  # by default the question's


class BaseQuestion(Strict):
    text: Text
    picture: str | None = None
    picture_width: float = pydantic.Field(default=70, ge=10)  # mm
    new_page: bool = False
    answer: Answer | None = None
    points: float = pydantic.Field(default=1, ge=0)  # for each part
    parts: tuple[Part, ...] = pydantic.Field(default=(), max_length=26)

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        if self.parts and self.answer is not None:
            raise ValueError("answer: a question with parts takes an answer in each part")
        return self


class Choice(BaseQuestion):
    """With parts it is a matrix: the options head the columns, and each part is a row."""

    type: Literal["choice"]
    options: tuple[Text, ...] = pydantic.Field(min_length=2, max_length=26)
    select: Literal["one", "many"] = "one"
    columns: int = pydantic.Field(default=1, ge=1, le=6)


class Underline(BaseQuestion):
    type: Literal["underline"]
    passage: Text = ""

    @model_validator(mode="after")
    def _check_passage(self) -> Self:
        if bool(self.passage.strip()) == bool(self.parts) or not all(part.text.strip() for part in self.parts):
            raise ValueError('give either "passage", or "parts" that each have a "text"')
        return self


class Number(BaseQuestion):
    type: Literal["number"]
    unit: Text = ""
    integer: bool = False
    signed: bool = True


class Letter(BaseQuestion):
    type: Literal["letter"]
    options: tuple[Text, ...] = pydantic.Field(min_length=2, max_length=26)


class Essay(BaseQuestion):
    type: Literal["essay"]
    lines: int = pydantic.Field(default=8, ge=1, le=500)

    @model_validator(mode="after")
    def _check_plain(self) -> Self:
        if self.parts or self.answer is not None:
            raise ValueError('an essay has no "answer" and no "parts"; a person awards its points')
        return self


Question = Annotated[Choice | Underline | Number | Letter | Essay, pydantic.Field(discriminator="type")]


class Description(Strict):
    id: Annotated[Text, pydantic.StringConstraints(pattern=EXAM_ID)]
    title: Text = ""
    subtitle: Text = ""
    instructions: Text | None = None  # by default, how to mark, in English
    language: Language = "eng"
    paper: Literal["A4", "Letter"] = "A4"
    serials: bool = True  # each printed booklet has its own {copy} in its codes
    sticker: bool = True  # without one the exam is anonymous
    style: Style = Style()
    words: Words = Words()
    question: tuple[Question, ...] = pydantic.Field(min_length=1)


def load_description(path: Path) -> Description:
    try:
        # As a float, an option of 0.50 would be printed as 0.5.
        return Description.model_validate(tomllib.loads(path.read_bytes().decode("utf-8-sig"), parse_float=Decimal))
    except UnicodeDecodeError as error:
        raise PackError(f"{path}: the file is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise PackError(f"{path}: {error}") from error
    except pydantic.ValidationError as error:
        raise PackError(f"{path}: {_by_number(error)}") from error


def _by_number(error: pydantic.ValidationError) -> str:
    """Names a question as it is printed, counting from 1."""
    message = describe_invalid(error)
    match error.errors()[0]["loc"]:
        case ("question", int(index), *_):
            return f"question {index + 1}: " + message.removeprefix(f"question[{index}]").lstrip(".: ")
    return message
