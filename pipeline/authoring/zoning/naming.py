"""Puts questions in reading order, and gives their fields names that match the printed numbers."""

from collections.abc import Iterator, Sequence
from itertools import count
from string import ascii_lowercase

from pipeline.authoring.zoning.survey import Question
from pipeline.exam import Box


def in_reading_order(questions: Sequence[Question]) -> list[Question]:
    """By their numbers, or else columns from left to right and bands from top to bottom."""
    numbers = [tuple(map(int, question.number.split("."))) for question in questions if question.number]
    if len(set(numbers)) == len(questions):
        return [questions[index] for index in sorted(range(len(questions)), key=numbers.__getitem__)]
    columns, bands = _widest_cut(questions, 0), _widest_cut(questions, 1)
    if columns and _side_by_side(*columns):
        return in_reading_order(columns[0]) + in_reading_order(columns[1])
    if bands:
        return in_reading_order(bands[0]) + in_reading_order(bands[1])
    return sorted(questions, key=lambda question: (question.box.y, question.box.x))


def _widest_cut(questions: Sequence[Question], axis: int) -> tuple[list[Question], list[Question]] | None:
    ordered = sorted(questions, key=lambda question: question.box[axis])
    reach, gaps = 0.0, []
    for index, question in enumerate(ordered):
        # Touching table rows overlap by the margin that a field has round its options.
        box = question.box.grown(-1.5)
        if index and box[axis] > reach:
            gaps.append((box[axis] - reach, -index))
        reach = max(reach, box[axis] + box[2 + axis])
    at = -max(gaps)[1] if gaps else 0
    return (ordered[:at], ordered[at:]) if at else None


def _side_by_side(left: Sequence[Question], right: Sequence[Question]) -> bool:
    one, other = (Box.around(question.box for question in side) for side in (left, right))
    return one.overlaps(other._replace(x=one.x))


def question_names(questions: Sequence[Question]) -> Iterator[str]:
    """A question without a printed number takes the next one if that is free, and else a name apart."""
    printed = {question.number for question in questions}
    used: set[str] = set()
    last, grids, extras = 0, count(1), count(1)
    for question in questions:
        if question.kind == "grid":
            yield f"grid{next(grids)}"
            continue
        number = question.number
        if number is None or (number in used and question.kind == "row"):  # each column may count from 1
            number = None if str(last + 1) in printed else str(last + 1)
        if number is None or number in used or question.kind == "extra":
            yield f"extra{next(extras)}"
            continue
        used.add(number)
        last = int(number) if number.isdecimal() else last
        yield f"q{number}"


def field_names(question: str, parts: int) -> list[str]:
    if parts == 1:
        return [question]
    lettered = parts <= len(ascii_lowercase)
    return [question + (ascii_lowercase[index] if lettered else f"-{index + 1}") for index in range(parts)]
