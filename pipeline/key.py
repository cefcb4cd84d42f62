"""The answer key: which answers are right, and what they earn."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from pipeline.errors import PackError
from pipeline.exam import ChoiceField, EssayField, Exam, Field, LetterField, NumberField
from pipeline.records import Value
from pipeline.tables import read_table

# An answer in the form in which it is compared: lists as sets, and numbers by value.
Answer = frozenset[str] | Decimal | str

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class KeyEntry:
    answers: frozenset[Answer]  # each of them is right
    points: Decimal


Key = Mapping[str, KeyEntry]


def score(key: Key, exam: Exam, values: Mapping[str, Value]) -> float:
    """A field earns all its points or none."""
    given = {name: _comparable(exam.field_by_id[name], value) for name, value in values.items() if name in key}
    return float(sum(key[name].points for name, answer in given.items() if answer in key[name].answers))


def _comparable(field: Field, value: Value) -> Answer | None:
    if isinstance(value, tuple):
        return frozenset(unicodedata.normalize("NFC", item) for item in value)
    if isinstance(field, NumberField) and value and NUMBER.fullmatch(value):
        return Decimal(value.replace(",", "."))
    return value


def parse_key(content: bytes, exam: Exam) -> Key:
    key: dict[str, KeyEntry] = {}
    for line, row in read_table("key.csv", content, ["field", "answer", "points"]):
        try:
            if row["field"] in key:
                raise ValueError(f"the field {row['field']!r} has an earlier row; separate alternatives with |")
            key[row["field"]] = _parse_entry(row, exam)
        except ValueError as error:
            raise PackError(f"key.csv: row {line}: {error}") from error
    if not key:
        raise PackError("key.csv: it has no rows; remove the file to grade without a key")
    return key


def _parse_entry(row: Mapping[str, str], exam: Exam) -> KeyEntry:
    field = exam.field_by_id.get(row["field"])
    if field is None:
        raise ValueError(f"the exam has no field {row['field']!r}")
    points = _parse_number(row["points"], "points")
    if isinstance(field, EssayField):
        return KeyEntry(frozenset(), points)
    return KeyEntry(frozenset(_parse_answer(field, text.strip()) for text in row["answer"].split("|")), points)


def _parse_answer(field: Field, text: str) -> Answer:
    if not text:
        raise ValueError(f"the answer to {field.id} is empty")
    if isinstance(field, NumberField):
        return _parse_number(text, f"the answer to {field.id}")
    if isinstance(field, LetterField):
        if text not in tuple(field.letters):
            raise ValueError(f"{text!r} is not one of the letters of {field.id}, {field.letters}")
        return text
    items = frozenset(text.split())
    if isinstance(field, ChoiceField):
        labels = [unicodedata.normalize("NFC", option.label) for option in field.options]
        if unknown := items - set(labels):
            raise ValueError(f"{field.id} has no option {min(unknown)!r}; its options are {' '.join(labels)}")
        if field.select == "one" and len(items) > 1:
            raise ValueError(f"{field.id} takes one option; separate alternatives with |")
    return items


def _parse_number(text: str, what: str) -> Decimal:
    text = text.replace("\N{MINUS SIGN}", "-")
    if GROUPED.fullmatch(text):
        raise ValueError(
            f"{what}: {text!r} can be read two ways; write {text.replace(',', '.')} or leave the comma out"
        )
    if not NUMBER.fullmatch(text):
        raise ValueError(f"{what}: {text!r} is not a number")
    return Decimal(text.replace(",", "."))
