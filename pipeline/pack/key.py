"""The answer key: which answers are right, and what they earn."""

import dataclasses
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

from pipeline.errors import PackError
from pipeline.exam import ChoiceField, EssayField, Exam, Field, LetterField, NumberField, UnderlineField
from pipeline.pack.tables import NUMBER, parse_number, read_table
from pipeline.records import Value

# An answer in the form in which it is compared: lists as sets, and numbers by value.
Answer = frozenset[str] | Decimal | str

KEY_COLUMNS = ("field", "answer", "points")
RULE_COLUMNS = ("penalty", "tolerance", "rule")
ZERO = Decimal(0)
# Thirds of a point must add up to the whole, so only the total is rounded.
SCORE_DIGITS = 4


class Rule(StrEnum):
    PARTIAL = "partial"  # a share for each right label or word, less one for each wrong one
    TOGETHER = "together"  # the fields of this question earn only if all of them are right
    VOID = "void"  # counts for nobody
    FREE = "free"  # everybody gets its points


@dataclass(frozen=True)
class KeyEntry:
    answers: frozenset[Answer]  # each of them is right
    points: Decimal
    penalty: Decimal = ZERO  # taken off for a wrong answer, and never for none
    tolerance: Decimal = ZERO
    in_percent: bool = False  # the tolerance, of the right answer
    rule: Rule | None = None
    line: int = dataclasses.field(default=0, compare=False)

    @property
    def counts(self) -> bool:
        """Whether the answer given can change the score."""
        return self.rule not in (Rule.VOID, Rule.FREE)

    def is_right(self, field: Field, value: Value) -> bool:
        given = _comparable(field, value)
        if not isinstance(given, Decimal):
            return given in self.answers
        numbers = (right for right in self.answers if isinstance(right, Decimal))
        return any(abs(given - n) <= self.tolerance * (abs(n) / 100 if self.in_percent else 1) for n in numbers)


Key = Mapping[str, KeyEntry]


def score(key: Key, exam: Exam, values: Mapping[str, Value], marks: Mapping[str, float] | None = None) -> float:
    """`marks` are the points that people have given to essays."""
    return float(round(sum(earned(key, exam, values, marks).values(), ZERO), SCORE_DIGITS))


def most_points(key: Key) -> Decimal:
    return sum((entry.points for entry in key.values() if entry.rule is not Rule.VOID), ZERO)


def earned(
    key: Key, exam: Exam, values: Mapping[str, Value], marks: Mapping[str, float] | None = None
) -> dict[str, Decimal]:
    """The points of each field of the key, and of each essay that is marked. A field without a value is unanswered."""
    points = _shared_out(key, exam, marks or {})
    for name, entry in key.items():
        field = exam.field_by_id[name]
        if not entry.counts:
            points[name] = entry.points if entry.rule is Rule.FREE else ZERO
        elif isinstance(field, EssayField):
            points.setdefault(name, ZERO)
        else:
            points[name] = _points(entry, field, values.get(name))
    for question in {exam.field_by_id[name].question_id for name, entry in key.items() if entry.rule is Rule.TOGETHER}:
        fields = [field for field in exam.fields if field.question_id == question and field.id in key]
        fields = [field for field in fields if key[field.id].counts and not isinstance(field, EssayField)]
        if not all(key[field.id].is_right(field, values.get(field.id)) for field in fields):
            points |= {field.id: min(points[field.id], ZERO) for field in fields}
    return points


def overmarked(key: Key, exam: Exam, marks: Mapping[str, float]) -> Iterator[str]:
    """The marked fields of essays that were awarded more than the key allows, as can happen before there is a key."""
    for parts, rows, awarded in _essays(key, exam, marks):
        if key[rows[-1]].counts and awarded > sum(key[name].points for name in rows):
            yield from (name for name in parts if name in marks)


def _shared_out(key: Key, exam: Exam, marks: Mapping[str, float]) -> dict[str, Decimal]:
    """Each of an essay's rows in the key takes what it is worth, for as long as the points last."""
    shares = {name: Decimal(str(mark)) for name, mark in marks.items()}
    for parts, rows, left in _essays(key, exam, marks):
        shares |= {name: ZERO for name in parts if name in shares}
        for name in rows:
            shares[name] = min(left, key[name].points)
            left -= shares[name]
    return shares


def _essays(key: Key, exam: Exam, marks: Mapping[str, float]) -> Iterator[tuple[list[str], list[str], Decimal]]:
    """An essay is marked as one. For each that the key has: its fields, those in the key, and what it was awarded."""
    essays = (field for name in marks if isinstance(field := exam.field_by_id.get(name), EssayField))
    for essay in {essay.question_id: essay for essay in essays}.values():
        parts = [part.id for part in exam.parts_of(essay)]
        if rows := [name for name in parts if name in key]:
            yield parts, rows, sum((Decimal(str(marks.get(name, 0))) for name in parts), ZERO)


def _points(entry: KeyEntry, field: Field, value: Value) -> Decimal:
    if entry.is_right(field, value):
        return entry.points
    given = _comparable(field, value)
    if entry.rule is Rule.PARTIAL and isinstance(given, frozenset):
        sets = (right for right in entry.answers if isinstance(right, frozenset))
        if (share := max(Decimal(len(given & right) - len(given - right)) / len(right) for right in sets)) > 0:
            return share * entry.points
    return ZERO - entry.penalty if value else ZERO


def _comparable(field: Field, value: Value) -> Answer | None:
    if isinstance(value, tuple):
        return frozenset(map(_composed, value))
    if isinstance(field, NumberField) and value and NUMBER.fullmatch(value):
        return Decimal(value.replace(",", "."))
    return value


def parse_key(content: bytes, exam: Exam, name: str = "key.csv") -> Key:
    key: dict[str, KeyEntry] = {}
    for line, row in read_table(name, content, KEY_COLUMNS, RULE_COLUMNS):
        try:
            field_id = _as_spelt(row["field"], exam.field_by_id)
            if field_id is None:
                raise ValueError(f"the exam has no field {row['field']!r}")
            if field_id in key:
                raise ValueError(f"the field {field_id!r} has an earlier row; separate alternatives with |")
            key[field_id] = _parse_entry(row, exam.field_by_id[field_id], line)
        except ValueError as error:
            raise PackError(f"{name}: row {line}: {error}") from error
    if not key:
        raise PackError(f"{name}: it has no rows; remove the file to grade without a key")
    return key


def unknown_word(entry: KeyEntry, field: UnderlineField, words: Collection[str]) -> str | None:
    """Why nobody could give this answer. A blank that is kept secret has no words to check against."""
    printed = set(map(_composed, words))
    wanted = {word for answer in entry.answers if isinstance(answer, frozenset) for word in answer}
    if not (printed and (unknown := wanted - printed)):
        return None
    alike = _as_spelt(min(unknown), printed)
    return f"the passage of {field.id} has no word {min(unknown)!r}" + (f", but it has {alike!r}" if alike else "")


def _as_spelt(text: str, names: Collection[str]) -> str | None:
    """The name that is meant. Letter case matters only where it tells two names apart."""
    exact = [name for name in names if _composed(name) == text]
    found = exact or [name for name in names if _composed(name).casefold() == text.casefold()]
    return found[0] if len(found) == 1 else None


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _parse_entry(row: Mapping[str, str], field: Field, line: int) -> KeyEntry:
    rule, tolerance = _parse_rule(row.get("rule", "").lower(), field), row.get("tolerance") or "0"
    margin = abs(parse_number(tolerance.removeprefix("±").removesuffix("%"), "tolerance"))
    if margin and not isinstance(field, NumberField):
        raise ValueError(f"{field.id} is no number, so it can have no tolerance")
    needs_none = isinstance(field, EssayField) or (rule in (Rule.VOID, Rule.FREE) and not row["answer"])
    entry = KeyEntry(
        answers=frozenset(() if needs_none else (_parse_answer(field, text) for text in row["answer"].split("|"))),
        points=parse_number(row["points"] or ("0" if rule is Rule.VOID else ""), "points"),
        penalty=abs(parse_number(row.get("penalty") or "0", "penalty")),
        tolerance=margin,
        in_percent=tolerance.endswith("%"),
        rule=rule,
        line=line,
    )
    if isinstance(field, NumberField) and entry.counts:
        _check_within_reach(entry, field)
    return entry


def _check_within_reach(entry: KeyEntry, field: NumberField) -> None:
    """A narrowed field is never read as anything else, so whoever wrote this answer would get nothing."""
    numbers = [answer for answer in entry.answers if isinstance(answer, Decimal)]
    if not field.signed and all(number < 0 for number in numbers):
        raise ValueError(f"{field.id} is never read as negative, so nobody could give this answer")
    if field.integer and not any(entry.is_right(field, str(round(number))) for number in numbers):
        raise ValueError(f"{field.id} is read as a whole number, so nobody could give this answer")


def _parse_rule(text: str, field: Field) -> Rule | None:
    if text and text not in tuple(Rule):
        raise ValueError(f"the rule {text!r} is not one of {', '.join(Rule)}")
    takes_several = isinstance(field, UnderlineField) or (isinstance(field, ChoiceField) and field.select == "many")
    if text == Rule.PARTIAL and not takes_several:
        raise ValueError(f"{field.id} takes one answer, so it cannot earn a part of its points")
    return Rule(text) if text else None


def _parse_answer(field: Field, text: str) -> Answer:
    if not (text := text.strip()):
        raise ValueError(f"the answer to {field.id} is empty")
    if isinstance(field, NumberField):
        return parse_number(text, f"the answer to {field.id}")
    if isinstance(field, LetterField):
        if text.upper() not in tuple(field.letters):
            raise ValueError(f"{text!r} is not one of the letters of {field.id}, {field.letters}")
        return text.upper()
    if not isinstance(field, ChoiceField):
        return frozenset(text.split())
    labels = [_composed(option.label) for option in field.options]
    if unknown := [item for item in text.split() if _as_spelt(item, labels) is None]:
        raise ValueError(f"{field.id} has no option {unknown[0]!r}; its options are {' '.join(labels)}")
    items = frozenset(_as_spelt(item, labels) or item for item in text.split())
    if field.select == "one" and len(items) > 1:
        raise ValueError(f"{field.id} takes one option; separate alternatives with |")
    return items
