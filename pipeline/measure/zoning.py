"""Compares automatic zoning with packs whose fields are known."""

import math
from dataclasses import dataclass

from pipeline.authoring.blanks import BlankForm
from pipeline.authoring.zoning import zone
from pipeline.exam import Box, ChoiceField, Exam, Field
from pipeline.pack import Pack

JUDGED = ("choice", "number", "letter")
# An option is found if its centre is this near, as a share of its height, and its size as right.
OPTION_TOLERANCE = 0.25
# A written field is found if the two boxes share this much of what either covers.
LEAST_OVERLAP = 0.6


@dataclass(frozen=True)
class Comparison:
    """Of choice, number and letter fields."""

    fields: int
    found: int  # with the right type, and the right options in the right order
    named: int  # of those, with the same id too
    false: int
    options: int
    options_found: int


def zone_blank_of(pack: Pack) -> Exam:
    blank = BlankForm.read(zip(pack.exam.blank, pack.blanks, strict=True))
    return zone(blank, "measured", language=pack.exam.language).exam


def compare(truth: Exam, zoned: Exam) -> Comparison:
    wanted, offered = ([field for field in exam.fields if field.type in JUDGED] for exam in (truth, zoned))
    pairs = [(field, other) for field in wanted for other in offered if same_field(field, other)]
    options, candidates = _options(truth), _options(zoned)
    found = sum(any(page == at and _same_option(box, other) for at, other in candidates) for page, box in options)
    named = sum(field.id == other.id for field, other in pairs)
    return Comparison(len(wanted), len(pairs), named, len(offered) - len(pairs), len(options), found)


def same_field(one: Field, other: Field) -> bool:
    if (one.type, one.page) != (other.type, other.page):
        return False
    if isinstance(one, ChoiceField) and isinstance(other, ChoiceField):
        same = [_same_option(a.box, b.box) for a, b in zip(one.options, other.options, strict=False)]
        return len(one.options) == len(other.options) and all(same)
    whole, (a, b) = Box.around([one.box, other.box]), (one.box, other.box)
    shared = max(0, a.width + b.width - whole.width) * max(0, a.height + b.height - whole.height)
    return shared > LEAST_OVERLAP * (a.width * a.height + b.width * b.height - shared)


def _options(exam: Exam) -> list[tuple[int, Box]]:
    return [
        (field.page, option.box) for field in exam.fields if isinstance(field, ChoiceField) for option in field.options
    ]


def _same_option(one: Box, other: Box) -> bool:
    errors = math.dist(one.centre, other.centre), abs(one.width - other.width), abs(one.height - other.height)
    return max(errors) < OPTION_TOLERANCE * one.height
